#pragma once

#include "run/matrix.h"

namespace tracegate {

// The files that each cell takes to a guest or a remote machine.
class CellFiles {
 public:
  CellFiles(const Matrix& matrix, const std::vector<OpenKernel>& kernels);
  const Bundle& of(std::size_t kernel, std::size_t scenario, const TracerSpec& tracer) const;

 private:
  struct Bundles {
    std::vector<Bundle> by_scenario;
    std::map<const TracerSpec*, Bundle> with_tools;
  };

  std::vector<std::shared_ptr<const Bundles>> by_kernel_;
};

// A foreign guest runs other builds of the system's programs than describe_cell() has hashed.
void describe_foreign_programs(Cell& cell, const Scenario& scenario, const Bundle& files);

}  // namespace tracegate
