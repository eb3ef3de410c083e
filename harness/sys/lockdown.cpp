#include "sys/lockdown.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"

namespace tracegate {

// The file reads "none [integrity] confidentiality".
std::string parse_lockdown_mode(std::string_view text) {
  for (const std::string& word : split(text)) {
    if (word.starts_with('[') && word != "[none]") return word.substr(1, word.size() - 2);
  }
  return "";
}

std::string lockdown_mode() {
  return parse_lockdown_mode(try_read_file(lockdown_file).value_or(""));
}

std::string describe_lockdown(std::string_view mode, std::string_view what) {
  return fmt::format("the kernel's lockdown mode is {}, which forbids {}", mode, what);
}

void require_readable_kernel(std::string_view what) {
  if (const std::string mode = lockdown_mode(); mode == "confidentiality")
    throw Unsupported(describe_lockdown(mode, what));
}

// "Lockdown: PROGRAM: use of kprobes is restricted; see man kernel_lockdown.7"
Strings lockdown_refusals(std::string_view log) {
  Strings refusals;
  for (const std::string& line : split(log, "\n")) {
    const std::size_t end = line.find(" is restricted");
    if (!line.starts_with("Lockdown: ") || end == std::string::npos) continue;
    const std::size_t start = line.rfind(": ", end) + 2;
    add_once(refusals, line.substr(start, end - start));
  }
  return refusals;
}

}  // namespace tracegate
