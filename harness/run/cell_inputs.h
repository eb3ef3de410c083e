#pragma once

#include "run/matrix.h"

namespace tracegate {

// The files that each cell takes to a guest or a remote machine.
class CellFiles {
 public:
  explicit CellFiles(const Matrix& matrix);
  const Bundle& of(std::size_t scenario, const TracerSpec& tracer) const;

 private:
  std::vector<Bundle> by_scenario_;
  std::map<const TracerSpec*, Bundle> with_tools_;
};

}  // namespace tracegate
