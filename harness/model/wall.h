#pragma once

// What only the wall clock records. docs/statistics.md tells how it is used.

#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

// The machine's speed at some moment, by loops that make no system calls.
struct Speed {
  double step_ns = 0;  // of a chain of dependent instructions, which follows the CPU's clock alone
  // The time of three other loops over that of the chain. It rises while the core's other thread works.
  double contention = 0;
};

// The processes of a cell that ran under nearly the same SMT contention.
struct Band {
  int index = 0;  // 100 times the contention's natural logarithm, rounded down
  unsigned processes = 0;
  double value = 0;  // at the cell's mean Speed::step_ns
  double error = 0;
};

// What a cell's processes say of one metric, at the cell's mean Speed. Errors are standard errors.
struct Estimate {
  double value = 0;  // of a typical process
  double error = 0;
  double degrees = 0;  // of freedom, of `error`
  // The run-to-run standard deviation, which more processes would not reduce. It is estimated from
  // `stretches` groups of consecutive processes; with 0 groups it is assumed.
  double spread = 0;
  unsigned stretches = 0;
  // The share of the value that grows in step with Speed::step_ns.
  double clock_share = 0;
  double clock_share_error = 0;
  // Its growth for each unit of Speed::contention.
  double slope = 0;
  double slope_error = 0;
  // For times only. `band_spread` is what is left of `spread` once each process's band mean is subtracted.
  std::vector<Band> bands;
  double band_spread = 0;
};

// Something on the machine that spoils wall time.
struct Disturbance {
  enum class Kind { governor, turbo, steal, load, smt_sibling, other_tracer };
  Kind kind = Kind::load;
  std::string message;

  std::string_view remedy() const;
};

}  // namespace tracegate
