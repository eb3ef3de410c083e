#include "target/guest/counted_events.h"

#include <cmath>

namespace tracegate {
namespace {

// How far a block counts as cold, from 0 to 1, by the instructions that pass between its runs on average. It
// is smooth, and blind to addresses, so that neither a small change nor another layout makes it jump.
double coldness(double distance) {
  constexpr double half_cold = 100'000;
  return 1 / (1 + std::pow(half_cold / distance, 2));
}

class EventCounter {
 public:
  EventCounter(const PluginRecords& records, EventDecoder decoder)
      : records_(records), decoder_(std::move(decoder)) {
    for (std::uint32_t block = 0; block < records.blocks.size(); ++block) whole_.push_back(decode(block, 0));
  }

  // Passes a block, its events in one window, and their weight.
  void for_each(const Windows& round, const auto& visit) {
    records_.for_each(&PluginRecords::Window::runs, round,
                      [&](const plugin::RunsRecord& runs, double weight) {
                        EventVector events;
                        events.add(whole_[runs.block], static_cast<double>(runs.runs));
                        events[CpuEvent::traps] = static_cast<double>(runs.traps);
                        events[CpuEvent::mispredicted_returns] = static_cast<double>(runs.mispredicted);
                        visit(runs.block, events, weight);
                      });
    records_.for_each(&PluginRecords::Window::cuts, round, [&](const plugin::CutRecord& cut, double weight) {
      const auto [rest, is_new] = rests_.try_emplace({cut.block, cut.first});
      if (is_new) rest->second = decode(cut.block, cut.first);
      visit(cut.block, rest->second, -weight * static_cast<double>(cut.runs));
    });
  }

  std::vector<EventVector> by_block(const Windows& round) {
    std::vector<EventVector> sums(whole_.size());
    for_each(round, [&](std::uint32_t block, const EventVector& events, double weight) {
      sums[block].add(events, weight);
    });
    const BlockRuns runs = runs_by_block(records_, round);
    const double all = count_instructions(records_, runs).all;
    for (std::size_t block = 0; block < runs.size(); ++block) {
      // Taking the ticks off leaves some blocks a little below zero, which evens out those a little above.
      if (runs[block] == 0) continue;
      const double instructions = runs[block] * static_cast<double>(records_.instructions[block].size());
      sums[block][CpuEvent::cold_instructions] =
          (instructions - sums[block][CpuEvent::string_rounds]) * coldness(all / runs[block]);
    }
    return sums;
  }

  // Traps and mispredictions are not counted by call stack, so each run of a block gets their mean. What
  // is cold depends on all the rest, and is left out.
  EventVector of_runs(const BlockRuns& chosen, Windows round) {
    std::erase_if(round, [](const WindowWeight& part) { return part.weight < 0; });
    const BlockRuns all = runs_by_block(records_, round);
    EventVector sum;
    for_each(round, [&](std::uint32_t block, const EventVector& events, double weight) {
      if (all[block] > 0) sum.add(events, weight * chosen[block] / all[block]);
    });
    return sum;
  }

 private:
  EventVector decode(std::uint32_t block, std::uint32_t first) {
    EventVector events;
    const bool in_kernel = is_kernel_address(records_.blocks[block].address);
    const std::span instructions = std::span(records_.instructions[block]).subspan(first);
    for (const PluginRecords::Instruction instruction : instructions)
      decoder_(instruction, in_kernel, events);
    if (in_kernel)
      events[CpuEvent::kernel_instructions] =
          static_cast<double>(instructions.size()) - events[CpuEvent::string_rounds];
    return events;
  }

  const PluginRecords& records_;
  EventDecoder decoder_;
  std::vector<EventVector> whole_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, EventVector> rests_;  // by block and first instruction
};

std::map<std::string, Costs> by_event(const std::map<std::string_view, EventVector>& functions) {
  constexpr double steps = 1000;
  std::map<std::string, Costs> events;
  for (const auto& [function, counts] : functions) {
    for (const CpuEventKind& kind : cpu_event_kinds) {
      const double count = std::round(counts[kind.event] * steps) / steps;
      if (count > 0 && !restates_cost(kind.event)) events[kind.name].emplace(function, count);
    }
  }
  return events;
}

}  // namespace

BlockRuns runs_by_block(const PluginRecords& records, const Windows& round) {
  BlockRuns runs(records.blocks.size());
  records.for_each(&PluginRecords::Window::runs, round, [&](const plugin::RunsRecord& one, double weight) {
    runs[one.block] += weight * static_cast<double>(one.runs);
  });
  return runs;
}

CountedInstructions count_instructions(const PluginRecords& records, const BlockRuns& runs) {
  CountedInstructions counted;
  for (std::size_t block = 0; block < runs.size(); ++block) {
    const double instructions = runs[block] * static_cast<double>(records.instructions[block].size());
    counted.all += instructions;
    if (!is_kernel_address(records.blocks[block].address)) counted.in_user_space += instructions;
  }
  return counted;
}

CpuEvents count_events(const PluginRecords& records, const Architecture& architecture,
                       std::span<const Windows> rounds, const Strings& names,
                       std::span<const BlockRuns> tracers_runs) {
  EventCounter counter(
      records, &architecture == &arm64_architecture() ? arm64_event_decoder() : x86_64_event_decoder());
  std::vector<EventVector> totals(rounds.size());
  std::vector<EventVector> blocks(records.blocks.size());
  std::vector<EventVector> of_tracer;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    const std::vector<EventVector> in_round = counter.by_block(rounds[i]);
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      totals[i].add(in_round[block], 1);
      blocks[block].add(in_round[block], 1 / static_cast<double>(rounds.size()));
    }
    if (!tracers_runs.empty()) of_tracer.push_back(counter.of_runs(tracers_runs[i], rounds[i]));
  }
  EventVector in_user_space;
  std::map<std::string_view, EventVector> functions;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    functions[names[block]].add(blocks[block], 1);
    if (!is_kernel_address(records.blocks[block].address)) in_user_space.add(blocks[block], 1);
  }
  return {.cost = mean_of_rounds(totals),
          .tracer_cost = of_tracer.empty() ? std::nullopt : std::optional(mean_of_rounds(of_tracer)),
          .in_user_space = rates_of(in_user_space),
          .functions = by_event(functions)};
}

}  // namespace tracegate
