#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tracegate {

// A number that is not negative, and the word after it: "1.5 %" is {1.5, "%"}.
struct Quantity {
  double number = 0;
  std::string unit;  // in lower case; may be empty
};

std::optional<Quantity> parse_quantity(std::string_view text);
// Nothing unless the unit is one of ns, us, ms, s, m, min, h.
std::optional<double> to_nanoseconds(const Quantity& quantity);
// "60s", "2m" or "500ms"; a bare number is seconds.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

// "5,741", "343", "12.5", "0.002": whole numbers from 100 up, three significant digits below.
std::string format_number(double value);
// 0.015 is "1.5%".
std::string format_percent(double share);

}  // namespace tracegate
