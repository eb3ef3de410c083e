#include "tracer/perf/stack_folder.h"

#include "model/stacks.h"

namespace tracegate {

Costs StackFolder::fold(const StackSampler::Stacks& stacks) {
  Costs folded;
  for (const auto& [places, samples] : stacks) {
    std::string stack;
    for (const CodePlace& place : places) {
      std::string& name = names_[place];
      if (name.empty()) name = look_up(place);
      stack = extend_stack(stack, name);
    }
    folded[stack] += static_cast<double>(samples);
  }
  return folded;
}

std::string StackFolder::look_up(const CodePlace& place) {
  if (place.path == nullptr) return symbols_.function_at(place.position).value_or(unattributed);
  const std::string& path = *place.path;
  if (!path.starts_with('/')) return path.empty() ? unattributed : path;
  return files_.try_emplace(path, path).first->second.name_at(place.position);
}

}  // namespace tracegate
