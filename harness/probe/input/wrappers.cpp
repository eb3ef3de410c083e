#include "probe/input/wrappers.h"

#include <map>

#include "probe/input/shell_syntax.h"

namespace tracegate {
namespace {

struct Wrapper {
  Strings valued_options;
  std::size_t operands = 0;
};

bool is_script_option(const Word& word) {
  const std::string& text = word.str();
  return text == "--command" || (text.starts_with('-') && !text.starts_with("--") && contains(text, "c"));
}

}  // namespace

Unwrapped unwrap(Words command) {
  static const std::map<std::string, Wrapper> wrappers{{"sudo", {{"-u", "-g", "-p"}}},
                                                       {"doas", {{"-u"}}},
                                                       {"env", {{"-u"}}},
                                                       {"exec", {}},
                                                       {"command", {}},
                                                       {"builtin", {}},
                                                       {"time", {}},
                                                       {"nohup", {}},
                                                       {"nice", {{"-n"}}},
                                                       {"stdbuf", {}},
                                                       {"watch", {{"-n"}}},
                                                       {"timeout", {{"-s", "-k"}, 1}},
                                                       {"taskset", {{}, 1}}};
  Unwrapped result;
  std::size_t at = 0;
  while (at < command.size()) {
    if (command[at].vanished) {
      ++at;
      continue;
    }
    const std::string name = command[at].program_name();
    const auto wrapper = wrappers.find(name);
    if (wrapper == wrappers.end()) break;
    bool keeps_environment = name != "sudo" && name != "doas";
    for (++at;
         at < command.size() && (command[at].str().starts_with('-') || is_assignment(command[at].str()));
         ++at) {
      const std::string& option = command[at].str();
      if (name == "command" && option == "-v") return result;
      if (option == "-E" || option == "--preserve-env") keeps_environment = true;
      if (is_one_of(option, wrapper->second.valued_options)) ++at;
    }
    at += wrapper->second.operands;
    result.keeps_environment &= keeps_environment;
  }
  command.erase(command.begin(), command.begin() + static_cast<std::ptrdiff_t>(std::min(at, command.size())));
  result.words = std::move(command);
  if (!result.words.empty() && result.words[0].str() == "su") result.keeps_environment = false;
  return result;
}

bool starts_shell(const Words& command) {
  const std::string name = command[0].program_name();
  if (name == "su") return true;
  const bool only_options = std::all_of(command.begin() + 1, command.end(),
                                        [](const Word& word) { return word.str().starts_with('-'); });
  return is_one_of(name, {"sh", "bash", "dash", "ash", "zsh"}) && (only_options || script_argument(command));
}

std::optional<Word> script_argument(const Words& command) {
  const auto option = std::ranges::find_if(command, is_script_option);
  if (command.end() - option < 2) return std::nullopt;
  return option[1];
}

}  // namespace tracegate
