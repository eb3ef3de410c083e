#include "report/axis.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/units.h"

namespace tracegate {

Axis Axis::logarithmic(double least, double most) {
  const auto power_of = [](double value) { return std::log10(std::clamp(value, 1.0, 1e20)); };
  const int first = static_cast<int>(std::floor(power_of(least)));
  const int last = std::max(first + 1, static_cast<int>(std::ceil(power_of(most))));
  Axis axis;
  axis.is_logarithmic_ = true;
  for (int power = first; power <= last; ++power) axis.ticks_.push_back(std::pow(10, power));
  return axis;
}

Axis Axis::linear(double least, double most) {
  const double rough = (most - least) / 5;
  const double unit = std::pow(10, std::floor(std::log10(rough)));
  const double step = unit * (rough > 5 * unit ? 10 : rough > 2 * unit ? 5 : rough > unit ? 2 : 1);
  Axis axis;
  const long last = std::lround(std::ceil(most / step));
  for (long i = std::lround(std::floor(least / step)); i <= last; ++i) {
    axis.ticks_.push_back(static_cast<double>(i) * step);
  }
  return axis;
}

double Axis::position(double value) const {
  value = std::clamp(value, low(), high());
  if (is_logarithmic_) return std::log(value / low()) / std::log(high() / low());
  return (value - low()) / (high() - low());
}

std::string format_tick(double power_of_ten) {
  std::string suffix;
  for (const char next : std::string_view("kMGT")) {
    if (power_of_ten < 1000) break;
    power_of_ten /= 1000;
    suffix = next;
  }
  return format_number(power_of_ten) + suffix;
}

}  // namespace tracegate
