#include "bare.h"

#include "base/error.h"
#include "tool.h"

namespace tracegate::bench {

Strings bare_loop(const std::string& workload) {
  return {built_file("bench/bare-loop"), workload};
}

Figures in_guest(const std::string& kernel, const Strings& command, const Strings& carried) {
  Strings exec = tracegate_command({"exec", "--kernel", kernel});
  for (const std::string& path : carried) exec.insert(exec.end(), {"--carry", path});
  exec.emplace_back("--");
  Figures figures;
  for (const std::string& line : split(output_of(exec + command), "\n")) {
    const Strings words = split(line);
    if (words.size() != 2) throw Error(shell_words(command) + " printed: " + line);
    figures[words[0]] = std::stod(words[1]);
  }
  return figures;
}

}  // namespace tracegate::bench
