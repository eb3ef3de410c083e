#pragma once

// How a spec and Debian's packages name a kernel.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"

namespace tracegate {

// How the name of every package that is built from the kernel's source starts.
inline constexpr const char* kernel_package_prefix = "linux-";

// "debian:6.12-rt" is {"6.12", "rt"}.
struct DebianSpec {
  std::string version;  // a series (6.12), a release (6.12.122) or an ABI name (6.1.0-59)
  std::string flavour;  // "", "rt" or "cloud"
  const Architecture* architecture = &x86_64_architecture();  // on any host, as baselines are shared

  std::string text() const;
  std::string series() const;
};

// Takes what follows "debian:". Throws an InputError.
DebianSpec parse_debian_spec(std::string_view text);

// "linux-image-6.12.122+deb12-rt-amd64" is {"6.12.122", "rt"}; "linux-image-6.1.0-59-amd64" is {"6.1.0-59",
// ""}. Nothing for a package that is no kernel, such as a meta or debug package.
std::optional<DebianSpec> spec_of_debian_package(std::string_view package);
// The same for what `uname -r` prints. Nothing if Debian names no kernel so.
std::optional<DebianSpec> spec_of_debian_release(const std::string& release);

struct DebianKernel {
  std::string package;  // linux-image-6.1.0-59-amd64
  std::string version;  // 6.1.195-1

  bool operator==(const DebianKernel&) const = default;
};

std::optional<DebianKernel> newest_match(const std::vector<DebianKernel>& kernels, const DebianSpec& spec);

}  // namespace tracegate
