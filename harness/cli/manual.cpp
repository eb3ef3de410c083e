#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace tracegate {
namespace {

std::string roff(std::string_view text) {
  // So that no line starts with a request.
  std::string escaped = "\\&";
  for (const char c : text) {
    escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '`' ? "\\(ga" : std::string{c};
  }
  return escaped;
}

}  // namespace

int manual_command(const Options& /*options*/) {
  constexpr std::string_view page =
#include "manual.1.in.inc"
      ;
  Strings lines;
  for (const CommandHelp& command : describe_commands()) {
    if (!command.subcommands.empty()) continue;
    lines.push_back(fmt::format(".SS \"{}\"\n{}.", roff(trim(command.name + " " + command.arguments)),
                                roff(command.purpose)));
    for (const CommandHelp::Option& option : command.options) {
      if (option.name == "--help") continue;
      lines.push_back(fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}", roff(option.name), roff(option.value),
                                  roff(option.purpose)));
    }
  }
  print(fmt::format(fmt::runtime(page), fmt::arg("version", TRACEGATE_VERSION),
                    fmt::arg("commands", join(lines, "\n"))));
  return exit_code::pass;
}

}  // namespace tracegate
