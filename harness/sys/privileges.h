#pragma once

// Why the kernel says no to this process, in the words that an administrator needs.

#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

// The capabilities and settings that decide what a process may trace.
struct Privileges {
  bool sys_admin = false;
  bool perfmon = false;
  bool bpf = false;
  int perf_event_paranoid = 2;
  std::string lockdown;  // "none", "integrity" or "confidentiality"; empty if unknown

  static Privileges of_this_process();

  // "the kernel's lockdown mode is confidentiality, which forbids `what`", or "" if it is not.
  std::string lockdown_forbids(std::string_view what) const;
  // Each of these explains a refusal that has already happened.
  std::string perf_needs(bool counts_kernel, bool all_tasks) const;
  std::string bpf_needs() const;
  std::string tracefs_needs(const fs::path& top, int code) const;
};

}  // namespace tracegate
