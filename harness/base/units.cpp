#include "base/units.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace tracegate {

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trim(text);
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  const std::string_view unit = trim(text.substr(stop - text.data()));
  // "1,5%" and "1 000ns" must not read as 1.
  if (unit.find_first_of("0123456789,.") != std::string_view::npos) return std::nullopt;
  return Quantity{number, to_lower(unit)};
}

std::optional<double> to_nanoseconds(const Quantity& quantity) {
  static constexpr std::array<std::pair<std::string_view, double>, 9> units{{{"ns", 1},
                                                                             {"us", 1e3},
                                                                             {"\u00b5s", 1e3},
                                                                             {"\u03bcs", 1e3},
                                                                             {"ms", 1e6},
                                                                             {"s", 1e9},
                                                                             {"m", 60e9},
                                                                             {"min", 60e9},
                                                                             {"h", 3600e9}}};
  for (const auto& [unit, nanoseconds] : units) {
    if (unit == quantity.unit) return quantity.number * nanoseconds;
  }
  return std::nullopt;
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  auto quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  if (quantity->unit.empty()) quantity->unit = "s";
  const auto nanoseconds = to_nanoseconds(*quantity);
  // The bound keeps a deadline within the range of the system's clocks.
  if (!nanoseconds || *nanoseconds > 1e18) return std::nullopt;
  return std::chrono::milliseconds(std::llround(*nanoseconds / 1e6));
}

std::string format_number(double value) {
  const double size = std::abs(value);
  const int decimals = size >= 100 || size == 0 ? 0 : 2 - static_cast<int>(std::floor(std::log10(size)));
  std::string digits = fmt::format("{:.{}f}", size, std::min(decimals, 6));
  if (contains(digits, ".")) {
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.back() == '.') digits.pop_back();
  } else {
    for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  }
  return value < 0 && digits != "0" ? "-" + digits : digits;
}

std::string format_percent(double share) {
  const double percent = share * 100;
  const double steps = std::abs(percent) < 1 ? 1000 : 100;
  return format_number(std::round(percent * steps) / steps) + "%";
}

}  // namespace tracegate
