#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

struct Architecture;
struct KernelSource;

// The value of --kernel or --against.
struct KernelSpec {
  enum class Kind { host, guest, ssh };
  Kind kind = Kind::host;
  std::string text;               // without the label, and without the secrets of a URL
  std::string text_with_secrets;  // only for a download
  std::string label;
  bool label_given = false;
  const KernelSource* source = nullptr;  // of a guest
  std::string parameters;                // from --append
  // Whether to ask the source what a series or a tag stands for, even if it was asked today.
  bool refresh = false;

  bool is_guest() const { return kind == Kind::guest; }
  bool is_remote() const { return kind == Kind::ssh; }
};

// A version names an x86-64 kernel on any host, unless it ends in another architecture, as "6.12-arm64" does.
// The first removes that ending.
const Architecture& take_architecture(std::string& version);
std::string architecture_suffix(const Architecture& architecture);

// Throws an InputError, also for a path that does not exist. A relative path starts at `folder`.
KernelSpec parse_kernel_spec(std::string_view argument, const fs::path& folder = {});

}  // namespace tracegate
