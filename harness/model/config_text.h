#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/result.h"

namespace tracegate {

// The option and value on one line of a .config. "# CONFIG_X is not set" has the value "n".
std::optional<std::pair<std::string, std::string>> parse_config_line(std::string_view line);

// The options that are on, or have a value.
KernelConfig parse_config(std::string_view text);
// One sorted line for each option.
std::string config_to_text(const KernelConfig& config);
// Empty for an empty config.
std::string hash_config(const KernelConfig& config);

// For JSON, where a member for each of a distribution's thousands of options would outweigh all the figures:
// the members "y" and "m" list the names that have those values, without their prefix.
KernelConfig fold_config(const KernelConfig& config);
KernelConfig unfold_config(const KernelConfig& folded);

inline constexpr std::string_view config_prefix = "CONFIG_";

}  // namespace tracegate
