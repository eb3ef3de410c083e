#include "report/style.h"

#include <fmt/format.h>

#include <array>

namespace tracegate {

std::string paint(std::string_view text, Colour colour, const Style& style) {
  if (!style.colour || colour == Colour::plain || text.empty()) return std::string(text);
  // In the order of Colour.
  static constexpr std::array codes{"0", "1", "2", "1;31", "32", "33"};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

}  // namespace tracegate
