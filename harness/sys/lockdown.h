#pragma once

// The lockdown security module, which Secure Boot turns on in most distributions. Its mode `integrity`
// forbids changing the kernel, and `confidentiality` also forbids reading it.

#include <string>
#include <string_view>

#include "base/text.h"

namespace tracegate {

inline constexpr const char* lockdown_file = "/sys/kernel/security/lockdown";

// "integrity" or "confidentiality", from the text of that file. Empty if the kernel is not in lockdown.
std::string parse_lockdown_mode(std::string_view text);
// That of the running kernel.
std::string lockdown_mode();

// "the kernel's lockdown mode is integrity, which forbids `what`"
std::string describe_lockdown(std::string_view mode, std::string_view what);

// Throws Unsupported if the running kernel's mode is confidentiality.
void require_readable_kernel(std::string_view what);

// What a kernel in this mode forbids, if that is why libbpf wrote this log; else "".
std::string forbidden_in_bpf_log(std::string_view mode, std::string_view log);

// What lockdown has refused in this kernel log, in the kernel's words, such as "use of kprobes". The latest
// is last.
Strings lockdown_refusals(std::string_view log);

}  // namespace tracegate
