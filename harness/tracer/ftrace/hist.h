#pragma once

// The parts of the `hist` tracer that need no kernel.

#include <map>
#include <string>
#include <string_view>

#include "base/text.h"
#include "model/observation.h"
#include "tracefs/hist_table.h"

namespace tracegate {

inline constexpr std::string_view hist_prefix = "hist.";

struct HistMetrics {
  std::string unit;  // of the key and the values
  bool with_rows = false;
};
// What the table gained between the two readings.
std::map<std::string, Gauge> hist_gauges(const HistTable& before, const HistTable& after,
                                         const HistMetrics& wanted);

// Synthetic events, kprobes and named tables are shared by the whole kernel, so ours get a prefix.
struct HistNames {
  std::string prefix;
  Strings synthetic;
  Strings kprobes;

  std::string own(const std::string& name) const { return prefix + "_" + name; }
  // "SYSTEM:EVENT"
  std::string event(const std::string& event) const;
  std::string trigger(std::string trigger) const;
};

}  // namespace tracegate
