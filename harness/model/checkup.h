#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace tracegate {

struct Capability {
  std::string name;
  bool available = false;
  std::string detail;  // if it is not available: what would bring it

  // `examine` returns the detail, or throws an Error if the capability is missing.
  template <typename Examine>
  static Capability from(std::string_view name, Examine examine) {
    try {
      return {std::string(name), true, examine()};
    } catch (const Error& error) {
      return {std::string(name), false, error.what()};
    }
  }
};

struct KernelCheckup {
  std::string label;
  std::string release;
  std::string problem;  // if the kernel could not be examined
  std::vector<Capability> tracers;
};

// What `doctor` found.
struct Checkup {
  std::vector<Capability> machine;
  std::vector<KernelCheckup> kernels;
};

}  // namespace tracegate
