#include <fmt/format.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"

namespace tracegate {

int init_command(const Options& options) {
  constexpr std::string_view starter =
#include "starter.toml.inc"
      ;
  fs::path file = options.arguments.empty() ? "scenarios" : options.arguments[0];
  if (!has_extension(file, ".toml")) file /= "starter.toml";
  if (std::error_code ignored; fs::exists(fs::symlink_status(file, ignored)))
    throw InputError(file.string() + " is there already, and was left as it is; name another file");
  require_writable(fs::absolute(file).parent_path());
  write_file_atomically(file, starter);
  print(printable(fmt::format("wrote {}; try it with:\n  {}\n", file.native(),
                              shell_words({"tracegate", "run", file, "--kernel", "debian:6.12"}))));
  return exit_code::pass;
}

}  // namespace tracegate
