#include "tracer/sampled_profile.h"

#include "model/stacks.h"

namespace tracegate {

Profile sampled_profile(const StackSampler& sampler, KernelSymbols& symbols, double total) {
  std::map<std::string, FileFunctions> files;
  const auto look_up = [&](const CodePlace& place) -> std::string {
    if (place.path == nullptr) return symbols.function_at(place.position).value_or(unattributed);
    const std::string& path = *place.path;
    if (!path.starts_with('/')) return path.empty() ? unattributed : path;
    return files.try_emplace(path, path).first->second.name_at(place.position);
  };

  std::map<CodePlace, std::string> names;
  Costs stacks;
  for (const auto& [places, samples] : sampler.stacks()) {
    std::string stack;
    for (const CodePlace& place : places) {
      std::string& name = names[place];
      if (name.empty()) name = look_up(place);
      stack = extend_stack(stack, name);
    }
    stacks[stack] += total * static_cast<double>(samples) / static_cast<double>(sampler.samples());
  }
  Profile profile = profile_of_stacks(stacks);
  profile.sampled = true;
  return profile;
}

}  // namespace tracegate
