#include "target/counted_profile.h"

#include <cstring>
#include <map>

#include "base/error.h"
#include "model/stacks.h"
#include "target/plugin/x86.h"

namespace tracegate {
namespace {

using namespace plugin;

struct WeightedCount {
  double instructions = 0;
  double runs = 0;
};

// Block and frame 0 stand for none.
struct Counts {
  std::vector<BlockRecord> blocks{1};
  std::vector<FrameRecord> frames{1};
  std::map<std::pair<std::uint32_t, std::uint32_t>, WeightedCount> by_frame_and_block;
};

void require(bool holds) {
  if (!holds) throw Error("the QEMU plugin's counts are damaged");
}

template <typename Record>
Record take(std::string_view& records) {
  Record record{};
  require(records.size() >= sizeof record);
  std::memcpy(&record, records.data(), sizeof record);
  records.remove_prefix(sizeof record);
  return record;
}

Counts read_counts(std::string_view records, std::span<const WindowWeight> windows) {
  std::map<std::uint32_t, WindowWeight> weights;
  for (const WindowWeight& part : windows) {
    weights[part.window] = {part.window, part.kernel_only, weights[part.window].weight + part.weight};
  }
  Counts counts;
  while (!records.empty()) {
    const Tag tag = take<Tag>(records);
    if (tag == Tag::block) {
      counts.blocks.push_back(take<BlockRecord>(records));
    } else if (tag == Tag::frame) {
      const auto frame = take<FrameRecord>(records);
      require(frame.parent < counts.frames.size() && frame.site < counts.blocks.size());
      counts.frames.push_back(frame);
    } else {
      require(tag == Tag::count);
      const auto count = take<CountRecord>(records);
      require(count.frame < counts.frames.size() && count.block < counts.blocks.size());
      const WindowWeight& window = weights[count.window];
      if (window.weight == 0 ||
          (window.kernel_only && !is_kernel_address(counts.blocks[count.block].address)))
        continue;
      WeightedCount& sum = counts.by_frame_and_block[{count.frame, count.block}];
      sum.instructions += window.weight * static_cast<double>(count.instructions);
      sum.runs += window.weight * static_cast<double>(count.runs);
    }
  }
  return counts;
}

}  // namespace

Profile counted_profile(std::string_view records, std::span<const WindowWeight> windows,
                        const GuestCode& code) {
  const Counts counts = read_counts(records, windows);
  const Strings names = name_blocks(counts.blocks, code);

  // Many frames share a stack, since it does not tell where in a function the call was.
  Costs stacks{{"", 0}};
  std::map<std::pair<const std::string*, std::string_view>, Costs::value_type*> extensions;
  const auto extend = [&](const Costs::value_type* stack, std::uint32_t block) {
    Costs::value_type*& longer = extensions[{&stack->first, names[block]}];
    if (longer == nullptr) longer = &*stacks.try_emplace(extend_stack(stack->first, names[block])).first;
    return longer;
  };
  std::vector<Costs::value_type*> stack_of_frame{&*stacks.begin()};
  for (const FrameRecord& frame : std::span(counts.frames).subspan(1)) {
    stack_of_frame.push_back(extend(stack_of_frame[frame.parent], frame.site));
  }

  Costs repetitions;
  for (const auto& [place, count] : counts.by_frame_and_block) {
    const auto [frame, block] = place;
    extend(stack_of_frame[frame], block)->second += count.instructions;
    if (counts.blocks[block].ends_in_rep) repetitions[names[block]] += count.runs;
  }
  std::erase_if(stacks, [](const auto& stack) { return stack.second == 0; });

  Profile profile = profile_of_stacks(stacks);
  for (const auto& [function, cost] : profile.functions) {
    if (repetitions[function] > cost / 2) profile.repeating.push_back(function);
  }
  return profile;
}

}  // namespace tracegate
