#include "sys/privileges.h"

#include <fmt/format.h>
#include <linux/capability.h>

#include "base/error.h"
#include "base/text.h"

namespace tracegate {
namespace {

constexpr const char* other_causes = "a security module, a seccomp filter or a user namespace forbids it";

std::uint64_t effective_capabilities() {
  const Strings words = split(try_read_file("/proc/self/status").value_or(""));
  const auto key = std::find(words.begin(), words.end(), "CapEff:");
  return words.end() - key > 1 ? parse_unsigned(key[1], 16).value_or(0) : 0;
}

}  // namespace

Privileges Privileges::of_this_process() {
  const std::uint64_t held = effective_capabilities();
  const auto has = [&](int capability) { return (held >> capability & 1) != 0; };
  return {has(CAP_SYS_ADMIN), has(CAP_PERFMON), has(CAP_BPF),
          std::stoi(try_read_file("/proc/sys/kernel/perf_event_paranoid").value_or("2"))};
}

std::string Privileges::perf_needs(bool counts_kernel, bool all_tasks) const {
  const int most = all_tasks ? 0 : counts_kernel ? 1 : 2;
  // Debian's and Ubuntu's levels above 2 may want CAP_SYS_ADMIN, where CAP_PERFMON would do otherwise.
  const bool is_closed = perf_event_paranoid > 2;
  if (sys_admin || (perfmon && !is_closed) || perf_event_paranoid <= most) return other_causes;
  const char* const capability = !is_closed ? "CAP_PERFMON"
                                 : perfmon  ? "CAP_SYS_ADMIN"
                                            : "CAP_PERFMON (on some kernels CAP_SYS_ADMIN)";
  const bool allows_user_space = !all_tasks && perf_event_paranoid == 2;
  return fmt::format("it needs {}, or kernel.perf_event_paranoid at {} or less (now {}){}", capability, most,
                     perf_event_paranoid, allows_user_space ? "; an event with :u needs neither" : "");
}

std::string Privileges::bpf_needs() const {
  Strings missing;
  if (!bpf && !sys_admin) missing.emplace_back("CAP_BPF");
  if (!perfmon && !sys_admin) missing.emplace_back("CAP_PERFMON");
  if (missing.empty()) return fmt::format("cannot load BPF programs: {}", other_causes);
  return fmt::format("loading BPF programs needs {}; run as root, or use a guest kernel",
                     join(missing, " and "));
}

std::string Privileges::tracefs_needs(const fs::path& top, int code) {
  const char* const need = code == EACCES  ? "it needs CAP_DAC_OVERRIDE, or write access to its files"
                           : code == EROFS ? "it must be mounted for writing"
                                           : "the kernel's lockdown mode or a security module forbids it";
  return fmt::format("{} is closed to this user ({}): {}; run as root, or use a guest kernel", top.native(),
                     errno_text(code), need);
}

}  // namespace tracegate
