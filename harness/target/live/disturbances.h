#pragma once

#include <map>
#include <vector>

#include "base/files.h"
#include "model/result.h"

namespace tracegate {

// Looks for what spoils wall time, from its construction to the call of found(). It only reads.
class DisturbanceWatch {
 public:
  // `cpu` is where workloads run. `root` holds sys/ and proc/.
  explicit DisturbanceWatch(int cpu, fs::path root = "/");

  std::vector<Disturbance> found() const;

 private:
  struct CpuTicks {
    double all = 0;
    double busy = 0;
    double stolen = 0;
  };
  struct Ticks {
    std::map<int, CpuTicks> cpus;
    double own = 0;  // of this process, and the children that it has waited for
  };

  std::string read(const fs::path& file) const;
  Ticks read_ticks() const;
  Ticks ticks_since_start() const;

  // Each of these is empty if all is well.
  std::string governor() const;
  std::string turbo() const;
  std::string steal(const Ticks& ticks) const;
  static std::string load(const Ticks& ticks);
  std::string smt_sibling(const Ticks& ticks) const;
  std::string other_tracers() const;

  int cpu_;
  fs::path root_;
  Ticks at_start_;
  std::string other_tracers_;  // from before ours were attached
};

}  // namespace tracegate
