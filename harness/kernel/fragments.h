#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "model/result.h"

namespace tracegate {

// The options that a kernel is to be built with: those of kernel/tracegate.config, then the user's.
class WantedOptions {
 public:
  // A fragment that cannot be read, or has a line that sets no option, is an InputError.
  WantedOptions(bool btf, const std::vector<fs::path>& fragments);

  bool turns_on(std::string_view name) const;
  // For KCONFIG_ALLCONFIG.
  std::string text() const;
  // "CONFIG_X=y (it is not set)" for each that Kconfig did not grant.
  Strings unmet_in(const KernelConfig& config) const;

 private:
  struct Option {
    std::string name;
    std::string value;
  };

  void add(std::string_view text, const std::string& source);

  // In the order given, since the last member of a choice wins.
  std::vector<Option> options_;
};

}  // namespace tracegate
