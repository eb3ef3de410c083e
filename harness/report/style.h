#pragma once

#include <string>
#include <string_view>

namespace tracegate {

struct Style {
  bool colour = false;
};

enum class Colour { plain, bold, dim, red, green, yellow };

// The text as it is, unless the style has colour.
std::string paint(std::string_view text, Colour colour, const Style& style);

}  // namespace tracegate
