#pragma once

// The runs behind the table of verdicts on the wall clock. Each is kept in a file, so a series can be
// resumed.

#include <array>
#include <string>

#include "base/files.h"
#include "model/result.h"

namespace tracegate::bench {

// Each has two cells: the control, and software counters.
inline constexpr std::array verdict_workloads{"getppid", "read", "write", "open", "stat"};

// The runs in one condition of the machine.
class VerdictRuns {
 public:
  enum class Kind { unchanged, planted, google };

  VerdictRuns(const fs::path& state, bool busy, unsigned runs);

  // Takes those that are missing.
  void measure(bool makes_load = true) const;

  // Of the runs that have been taken.
  std::vector<fs::path> files(Kind kind) const;
  fs::path google_baseline() const { return folder_ / "google-baseline.json"; }

 private:
  fs::path file_of(Kind kind, unsigned run) const;
  unsigned count_of(Kind kind) const;
  void write_suite() const;
  void run_suite(const fs::path& file, const Strings& options) const;

  fs::path folder_;
  bool busy_;
  unsigned runs_;
};

}  // namespace tracegate::bench
