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
  // Without securityfs the mode is unknown.
  if (mode.empty()) return fmt::format("the kernel is in lockdown, which forbids {}", what);
  return fmt::format("the kernel's lockdown mode is {}, which forbids {}", mode, what);
}

void require_readable_kernel(std::string_view what) {
  if (const std::string mode = lockdown_mode(); mode == "confidentiality")
    throw Unsupported(describe_lockdown(mode, what));
}

// To the verifier a forbidden helper is one that does not exist. libbpf then falls back on bpf_probe_read,
// even for user memory.
std::string forbidden_in_bpf_log(std::string_view mode, std::string_view log) {
  const auto lacks = [&](const std::string& helper) {
    return contains(log, "unknown func " + helper) || contains(log, "cannot use helper " + helper);
  };
  if (!mode.empty() && lacks("bpf_probe_write_user")) return "bpf_probe_write_user";
  if (mode != "confidentiality") return "";
  if (lacks("bpf_probe_read")) return "bpf_probe_read and its kin, and so BPF_CORE_READ";
  return contains(log, "failed to determine tracepoint") ? "tracefs, where tracepoints have their ids" : "";
}

// "Lockdown: PROGRAM: use of kprobes is restricted; see man kernel_lockdown.7"
Strings lockdown_refusals(std::string_view log) {
  Strings refusals;
  for (const std::string& line : split(log, "\n")) {
    const std::size_t end = line.find(" is restricted");
    if (!line.starts_with("Lockdown: ") || end == std::string::npos) continue;
    const std::size_t start = line.rfind(": ", end) + 2;
    refusals.push_back(line.substr(start, end - start));
  }
  return refusals;
}

}  // namespace tracegate
