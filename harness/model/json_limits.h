#pragma once

#include <cstddef>
#include <string_view>

namespace tracegate::json {

inline constexpr std::size_t largest_text = std::size_t{1} << 30;

// Throws an Error for nesting that would overflow the JSON library's stack, and for an object so wide that
// reading it, in time that grows with the square, would look like a hang.
void check_limits(std::string_view text);

}  // namespace tracegate::json
