#include "tracer/tool/line_pattern.h"

#include <regex>

#include "base/error.h"
#include "base/text.h"

namespace tracegate {
namespace {

std::optional<std::uint64_t> count_in(std::string_view line, const std::regex& regex) {
  // std::regex recurses for each character.
  line = line.substr(0, 2048);
  std::cmatch groups;
  if (!std::regex_search(line.begin(), line.end(), groups, regex)) return std::nullopt;
  for (std::size_t i = 1; i < groups.size(); ++i) {
    std::string digits = groups[i];
    std::erase(digits, ',');
    const bool is_hex = digits.starts_with("0x");
    if (const auto number = parse_unsigned(digits.substr(is_hex ? 2 : 0), is_hex ? 16 : 10)) return number;
  }
  return 1;
}

}  // namespace

LinePattern line_pattern(const std::string& regex) {
  try {
    return [compiled = std::regex(regex)](std::string_view line) { return count_in(line, compiled); };
  } catch (const std::regex_error& error) {
    throw Error(std::string("cannot use this regex: ") + error.what());
  }
}

}  // namespace tracegate
