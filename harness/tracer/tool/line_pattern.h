#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tracegate {

// How many events a line of a tool's output stands for. Nothing unless it matches; else the number in the
// first group that holds one, or 1.
using LinePattern = std::function<std::optional<std::uint64_t>(std::string_view line)>;

// Throws an Error that says what is wrong with the regex.
LinePattern line_pattern(const std::string& regex);

}  // namespace tracegate
