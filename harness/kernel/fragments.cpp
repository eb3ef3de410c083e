#include "kernel/fragments.h"

#include <fmt/core.h>

#include <sstream>

#include "base/error.h"
#include "base/text_file.h"
#include "model/config_text.h"

namespace tracegate {
namespace {

constexpr std::string_view shipped_fragment =
#include "tracegate.config.inc"
    ;

}  // namespace

WantedOptions::WantedOptions(bool btf, const std::vector<fs::path>& fragments) {
  add(shipped_fragment, "tracegate.config");
  if (!btf) {
    std::erase_if(options_, [](const Option& option) {
      return contains(option.name, "_DEBUG_INFO") || contains(option.name, "_BTF");
    });
  }
  for (const fs::path& fragment : fragments) add(read_text_file(fragment).text, fragment);
}

void WantedOptions::add(std::string_view text, const std::string& source) {
  std::istringstream lines{std::string(text)};
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (const auto option = parse_config_line(line)) {
      std::erase_if(options_, [&](const Option& earlier) { return earlier.name == option->first; });
      options_.push_back({option->first, option->second});
    } else if (!trim(line).empty() && !trim(line).starts_with('#')) {
      throw InputError(fmt::format("{}:{}: error: expected CONFIG_NAME=VALUE or a comment", source, number));
    }
  }
}

bool WantedOptions::turns_on(std::string_view name) const {
  return std::any_of(options_.begin(), options_.end(),
                     [&](const Option& option) { return option.name == name && option.value == "y"; });
}

std::string WantedOptions::text() const {
  std::string text;
  for (const auto& [name, value] : options_) text += fmt::format("{}={}\n", name, value);
  return text;
}

Strings WantedOptions::unmet_in(const KernelConfig& config) const {
  Strings unmet;
  for (const auto& [name, value] : options_) {
    const std::string granted = config.contains(name) ? config.at(name) : "n";
    if (granted == value) continue;
    unmet.push_back(fmt::format("{}={} (it is {})", name, value, granted == "n" ? "not set" : granted));
  }
  return unmet;
}

}  // namespace tracegate
