#pragma once

// This folder wraps what Linux offers: processes, BPF, BTF, ELF files, /proc and /sys. Each resource has an
// owner that frees it. A feature that the kernel lacks is told apart from one that the caller may not use,
// since only the former may change a baseline.

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace tracegate {

struct Architecture;

// The first value of a key in /proc/cpuinfo, or "".
std::string cpu_info(std::string_view key);
// The numbers that tell one model from another.
std::string cpu_identity();
// An arm64 CPU has no name, and goes by those.
std::string cpu_model_name();
std::string cpu_features();
// Throws Unsupported on a kernel whose pages are not of native::page_size.
void require_usual_pages();
// Those against speculative execution that are on, as in "spectre_v2: Retpolines".
Strings active_mitigations();
// The defence that a file of /sys/devices/system/cpu/vulnerabilities tells of, in short; "" for none.
std::string mitigation_in(std::string_view state);
std::vector<int> online_cpus();
// Those that this process may run on.
std::vector<int> allowed_cpus();
// "0-2,5" is {0, 1, 2, 5}.
std::vector<int> parse_cpu_list(std::string_view list);

bool in_initial_pid_namespace();
// Throws KernelLacks with `reason` unless this file of /sys or /proc exists. Where that file system is not
// mounted, as in a chroot, the kernel is not to blame, and it throws Unsupported.
void require_kernel_file(std::string_view path, const std::string& reason);

// One of tracegate's helper programs, which lie beside the running one.
fs::path helper_program(std::string_view name);
// Those for another architecture lie in a folder of its name, with their libraries.
fs::path helper_program(std::string_view name, const Architecture& architecture);

}  // namespace tracegate
