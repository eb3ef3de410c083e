#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "model/result.h"

namespace tracegate {

// A folder of files named LABEL/CLOCK/SCENARIO.json. The path gives the label and the scenario, so a copied
// folder serves under its new name. A file that is damaged, newer or of another clock is an InputError.
// LABEL/configs/HASH.config holds, once each, the kernel configs that those files name by hash.
class BaselineStore {
 public:
  struct Saved {
    std::vector<fs::path> files;  // that were written
    std::size_t cells = 0;
    Strings skipped;  // "KERNEL/SCENARIO/TRACER: why"
  };

  explicit BaselineStore(fs::path folder) : folder_(std::move(folder)) {}

  bool holds_any() const;
  // For any kernel and clock. No file is read.
  bool holds(std::string_view scenario) const;
  // Sorted by path.
  std::vector<Baseline> load(std::string_view label, Clock clock) const;
  std::vector<Baseline> load_all() const;
  // The configs of the kernels that these were measured on, as far as the folder holds them.
  KernelConfigs configs_of(const std::vector<Baseline>& baselines) const;

  // Replaces the cells that have valid figures, removes those that the kernel now lacks and keeps the rest.
  // Writes nothing if a file that it would change cannot be read.
  Saved save(const Result& result) const;

 private:
  fs::path folder_;
};

}  // namespace tracegate
