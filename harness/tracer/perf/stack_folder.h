#pragma once

#include "model/profile.h"
#include "sys/kernel_symbols.h"
#include "tracer/perf/stack_sampler.h"

namespace tracegate {

// Names the places in one sampler's stacks.
class StackFolder {
 public:
  explicit StackFolder(KernelSymbols& symbols) : symbols_(symbols) {}

  // The number of samples of each stack.
  Costs fold(const StackSampler::Stacks& stacks);

 private:
  std::string look_up(const CodePlace& place);

  KernelSymbols& symbols_;
  std::map<std::string, FileFunctions> files_;
  std::map<CodePlace, std::string> names_;
};

}  // namespace tracegate
