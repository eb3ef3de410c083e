#include <fmt/format.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace tracegate {
namespace {

const Strings usual_kernels{"host", "debian:6.1", "debian:6.12", "debian:6.12-rt", "debian:6.12-cloud"};

bool takes_kernel(const CommandHelp::Option& option) {
  return option.value.ends_with("SPEC");
}

// The arms of a shell's `case` on "COMMAND,WORD BEFORE". Each sets the words to offer, and whether files are
// too.
std::string completion_arms() {
  std::string arms;
  for (const CommandHelp& command : describe_commands()) {
    Strings names;
    for (const CommandHelp::Option& option : command.options) {
      names.push_back(option.name);
      if (option.value.empty()) continue;
      arms += fmt::format("    '{},{}') offers='{}' files={} ;;\n", command.name, option.name,
                          join(takes_kernel(option) ? usual_kernels : option.choices, " "),
                          option.choices.empty() ? "yes" : "");
    }
    arms +=
        fmt::format("    '{},'*) offers='{}' options='{}' files={} ;;\n", command.name,
                    join(command.subcommands, " "), join(names, " "), command.arguments.empty() ? "" : "yes");
  }
  return arms;
}

// For both bash and zsh. It takes the words before the cursor, and needs the word under it in $current.
std::string offering_function() {
  Strings names;
  for (const CommandHelp& command : describe_commands()) {
    if (!command.name.empty()) names.push_back("'" + command.name + "'");
  }
  return fmt::format(R"(_tracegate_offers() {{
  local command='' previous='' options='' word
  for word; do
    case ${{command:+$command }}$word in
      {}) command=${{command:+$command }}$word ;;
    esac
    previous=$word
  done
  case $command,$previous in
{}  esac
  case $current in -*) offers=$options files= ;; esac
}}
)",
                     join(names, "|"), completion_arms());
}

// bash breaks words at a colon, so the line is split afresh.
std::string bash_completion() {
  return offering_function() + R"(
_tracegate() {
  local line=${COMP_LINE:0:COMP_POINT} offers='' files='' words found=()
  local current=${line##* }
  read -ra words <<<"${line% *}"
  _tracegate_offers "${words[@]:1}"
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
  if [[ $current == *:* && $COMP_WORDBREAKS == *:* ]]; then COMPREPLY=("${COMPREPLY[@]#*:}"); fi
  if [[ $files ]]; then mapfile -t found < <(compgen -f -- "$current"); fi
  # Quoting as for files would escape the colon in a kernel's name.
  if ((${#found[@]} > 0)); then
    compopt -o filenames 2>/dev/null
    COMPREPLY+=("${found[@]}")
  fi
}
complete -F _tracegate tracegate
)";
}

std::string zsh_completion() {
  return "#compdef tracegate\n" + offering_function() + R"(
local current=$words[CURRENT] offers='' files=''
_tracegate_offers "${(@)words[2,CURRENT-1]}"
compadd -- ${=offers}
[[ -z $files ]] || _files
)";
}

std::string fish_quoted(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_completion() {
  std::string script;
  for (const CommandHelp& command : describe_commands()) {
    Strings tests;
    for (const std::string& word : split(command.name))
      tests.push_back("__fish_seen_subcommand_from " + word);
    if (!command.subcommands.empty())
      tests.push_back("not __fish_seen_subcommand_from " + join(command.subcommands, " "));
    const std::string start = "complete -c tracegate -n " + fish_quoted(join(tests, "; and "));
    if (!command.subcommands.empty())
      script += fmt::format("{} -f -a '{}'\n", start, join(command.subcommands, " "));
    for (const CommandHelp::Option& option : command.options) {
      const char* const value = option.value.empty() ? "" : option.choices.empty() ? " -r" : " -x";
      const Strings& choices = takes_kernel(option) ? usual_kernels : option.choices;
      script +=
          fmt::format("{} {} {}{}{} -d {}\n", start, option.name.starts_with("--") ? "-l" : "-s",
                      option.name.substr(option.name.find_first_not_of('-')), value,
                      choices.empty() ? "" : " -a '" + join(choices, " ") + "'", fish_quoted(option.purpose));
    }
  }
  return script;
}

}  // namespace

int completion_command(const Options& options) {
  const std::string& shell = options.arguments.at(0);
  const Strings shells{"bash", "zsh", "fish"};
  if (!is_one_of(shell, shells))
    throw InputError(fmt::format("there are no completions for '{}'; {}", shell, suggest(shell, shells)));
  print(shell == "bash" ? bash_completion() : shell == "zsh" ? zsh_completion() : fish_completion());
  return exit_code::pass;
}

}  // namespace tracegate
