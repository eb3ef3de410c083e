#pragma once

#include <array>
#include <vector>

#include "model/wall.h"

namespace tracegate {

// Tells how fast this thread's CPU is running. It makes no system calls: a slower kernel would slow them too,
// and so cancel its own regression.
class SpeedGauge {
 public:
  static constexpr std::size_t contention_loops = 3;

  // Takes about 40 microseconds.
  void read();
  // Over all readings, of which there must be one.
  Speed speed() const;

 private:
  std::vector<double> chain_ns_;
  std::array<std::vector<double>, contention_loops> contention_ns_;
};

}  // namespace tracegate
