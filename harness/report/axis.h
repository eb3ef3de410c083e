#pragma once

#include <string>
#include <vector>

namespace tracegate {

// The range of a chart, widened to round ends.
class Axis {
 public:
  // Ends at powers of ten, from 1 up, and has a tick at each.
  static Axis logarithmic(double least, double most);
  // Has about five ticks, at multiples of 1, 2 or 5 times a power of ten. Needs least < most.
  static Axis linear(double least, double most);

  const std::vector<double>& ticks() const { return ticks_; }
  double low() const { return ticks_.front(); }
  double high() const { return ticks_.back(); }
  // From 0 to 1. What lies beyond an end is placed at that end.
  double position(double value) const;

 private:
  bool is_logarithmic_ = false;
  std::vector<double> ticks_;
};

// A power of ten, briefly: "100", "10k", "1M".
std::string format_tick(double power_of_ten);

}  // namespace tracegate
