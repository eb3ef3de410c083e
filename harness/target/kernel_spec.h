#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tracegate {

// "debian:6.12-rt" is {"6.12", "rt"}.
struct DebianSpec {
  std::string version;  // a series (6.12), a release (6.12.122) or an ABI name (6.1.0-59)
  std::string flavour;  // "", "rt" or "cloud"

  std::string text() const { return flavour.empty() ? version : version + "-" + flavour; }
};

// The value of --kernel or --against.
struct KernelSpec {
  enum class Kind { host, debian, path, ssh };
  Kind kind = Kind::host;
  std::string text;  // without the label
  std::string label;
  bool label_given = false;
  DebianSpec debian;
  std::string parameters;  // from --append

  bool is_guest() const { return kind == Kind::debian || kind == Kind::path; }
  bool is_remote() const { return kind == Kind::ssh; }
};

// Throws an InputError, also for a path that does not exist.
KernelSpec parse_kernel_spec(std::string_view argument);

}  // namespace tracegate
