#pragma once

// Why the kernel says no to this process, in the words that an administrator needs.

#include <string>

#include "base/files.h"

namespace tracegate {

// The capabilities and settings that decide what a process may trace.
struct Privileges {
  bool sys_admin = false;
  bool perfmon = false;
  bool bpf = false;
  int perf_event_paranoid = 2;

  static Privileges of_this_process();

  // Each of these explains a refusal that has already happened.
  std::string perf_needs(bool counts_kernel, bool all_tasks) const;
  std::string bpf_needs() const;
  static std::string tracefs_needs(const fs::path& top, int code);
};

}  // namespace tracegate
