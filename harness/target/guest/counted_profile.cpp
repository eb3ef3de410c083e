#include "target/guest/counted_profile.h"

#include <cmath>
#include <map>
#include <set>

#include "model/stacks.h"
#include "sys/function_names.h"
#include "sys/kernel_symbols.h"

namespace tracegate {
namespace {

using namespace plugin;

void for_each_count(const PluginRecords& counts, const Windows& round, const auto& visit) {
  counts.for_each(&PluginRecords::Window::by_stack, round, visit);
}

// A call's site gets the cost of all that runs under it, by the function that runs next.
std::vector<CodeSite> sites_of(const PluginRecords& counts, const Strings& names, const Windows& round) {
  std::map<std::pair<std::uint32_t, std::string_view>, double> costs;  // by block and callee
  std::vector<double> under(counts.frames.size());
  for_each_count(counts, round, [&](const CountRecord& count, double weight) {
    const double cost = weight * static_cast<double>(count.instructions);
    costs[{count.block, ""}] += cost;
    under[count.frame] += cost;
    if (count.frame != 0) costs[{counts.frames[count.frame].site, names[count.block]}] += cost;
  });
  // A frame comes after its parent.
  for (std::size_t number = counts.frames.size() - 1; number > 0; --number) {
    const FrameRecord& frame = counts.frames[number];
    under[frame.parent] += under[number];
    if (frame.parent != 0) costs[{counts.frames[frame.parent].site, names[frame.site]}] += under[number];
  }
  std::vector<CodeSite> sites;
  for (const auto& [place, cost] : costs) {
    const auto [block, callee] = place;
    std::uint64_t address = counts.blocks[block].address;
    if (!is_kernel_address(address) || cost < 0.5) continue;
    // A call is its block's last instruction.
    const std::span instructions = counts.instructions[block];
    for (std::size_t i = 1; !callee.empty() && i < instructions.size(); ++i)
      address += instructions[i - 1].size();
    sites.push_back({names[block], std::string(callee), address, cost});
  }
  return sites;
}

Profile profile_of(const PluginRecords& counts, const Strings& names, const Windows& round) {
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

  struct Sum {
    double instructions = 0;
    double runs = 0;
  };
  std::map<std::pair<std::uint32_t, std::uint32_t>, Sum> by_frame_and_block;
  for_each_count(counts, round, [&](const CountRecord& count, double weight) {
    Sum& sum = by_frame_and_block[{count.frame, count.block}];
    sum.instructions += weight * static_cast<double>(count.instructions);
    sum.runs += weight * static_cast<double>(count.runs);
  });
  Costs repetitions;
  for (const auto& [place, sum] : by_frame_and_block) {
    const auto [frame, block] = place;
    extend(stack_of_frame[frame], block)->second += sum.instructions;
    if (counts.blocks[block].ends_in_rep) repetitions[names[block]] += sum.runs;
  }
  std::erase_if(stacks, [](const auto& stack) { return stack.second == 0; });

  Profile profile = profile_of_stacks(stacks);
  profile.sites = sites_of(counts, names, round);
  for (const auto& [function, cost] : profile.functions) {
    if (repetitions[function] > cost / 2) profile.repeating.push_back(function);
  }
  return profile;
}

// For each block, whether its function runs in every round and never in the control. Every round is required
// because rare work, such as refilling a slab, can be missing from the control by chance.
std::vector<bool> tracers_blocks(const PluginRecords& counts, const Strings& names,
                                 std::span<const Windows> rounds, const Strings& control_functions) {
  std::map<std::string_view, std::size_t> rounds_with;
  for (const Windows& round : rounds) {
    std::vector<double> by_block(names.size());
    for_each_count(counts, round, [&](const CountRecord& count, double weight) {
      by_block[count.block] += weight * static_cast<double>(count.instructions);
    });
    std::set<std::string_view> functions;
    for (std::size_t block = 0; block < names.size(); ++block) {
      if (by_block[block] > 0) functions.insert(names[block]);
    }
    for (const std::string_view function : functions) ++rounds_with[function];
  }
  std::vector<bool> is_tracers;
  for (const std::string& name : names)
    is_tracers.push_back(rounds_with[name] == rounds.size() &&
                         !std::ranges::binary_search(control_functions, name));
  return is_tracers;
}

// The allocators refill and drain their per-CPU caches in batches. A tracer that allocates can bring that
// into every round of one boot and not of the next, and the batch serves the workload's memory as well.
bool starts_a_batch(const std::string& function) {
  static const Strings functions{"free_pcppages_bulk", "rmqueue_bulk", "__rmqueue_pcplist", "___slab_alloc",
                                 "__slab_free"};
  return is_one_of(function, functions);
}

// The ways into ftrace, tracepoints, kprobes and BPF all have one of these in their names.
bool is_hook(const std::string& function) {
  return contains(function, "trace") || contains(function, "probe") || contains(function, "bpf");
}

void add_tracer_cost(CountedRounds& counted, const PluginRecords& counts, const Strings& names,
                     std::span<const Windows> rounds, const Strings& control_functions) {
  enum class Owner { workload, allocator, tracer };
  const std::vector<bool> is_tracers = tracers_blocks(counts, names, rounds, control_functions);
  std::vector<Owner> owner_of_frame{Owner::workload};
  const auto owner_of = [&](std::uint32_t frame, std::uint32_t block) {
    const std::string& function = names[block];
    // An interrupt is not the work of what it interrupts.
    const Owner caller = starts_a_stack(function) ? Owner::workload : owner_of_frame[frame];
    if (caller == Owner::tracer) return caller;
    if (starts_a_batch(function) || (caller == Owner::allocator && !is_hook(function)))
      return Owner::allocator;
    return is_tracers[block] ? Owner::tracer : caller;
  };
  // A trampoline for fexit calls the traced function.
  const std::string trampoline = place_function("bpf_trampoline", "bpf");
  for (const FrameRecord& frame : std::span(counts.frames).subspan(1))
    owner_of_frame.push_back(names[frame.site] == trampoline ? Owner::workload
                                                             : owner_of(frame.parent, frame.site));

  for (const Windows& round : rounds) {
    double& cost = counted.tracer_cost.emplace_back();
    BlockRuns& runs = counted.tracers_runs.emplace_back(names.size());
    for_each_count(counts, round, [&](const CountRecord& count, double weight) {
      if (owner_of(count.frame, count.block) != Owner::tracer) return;
      cost += weight * static_cast<double>(count.instructions);
      runs[count.block] += weight * static_cast<double>(count.runs);
    });
  }
}

}  // namespace

Costs count_calls(const PluginRecords& records, const Windows& round, const Strings& names,
                  std::string_view kernel_symbols) {
  const BlockRuns runs = runs_by_block(records, round);
  Costs calls;
  for (std::size_t block = 0; block < runs.size(); ++block) {
    if (runs[block] >= 0.0005 && starts_function(kernel_symbols, records.blocks[block].address))
      calls[names[block]] += runs[block];
  }
  for (auto& [function, count] : calls) count = std::round(count * 1000) / 1000;
  return calls;
}

CountedRounds count_rounds(const PluginRecords& records, std::span<const Windows> rounds,
                           const Strings& names, const Strings& control_functions) {
  const std::set<std::string> functions(names.begin(), names.end());
  CountedRounds counted{profile_of(records, names, mean_round(rounds)), {functions.begin(), functions.end()}};
  if (!control_functions.empty()) add_tracer_cost(counted, records, names, rounds, control_functions);
  return counted;
}

}  // namespace tracegate
