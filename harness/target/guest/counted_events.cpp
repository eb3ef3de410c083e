#include "target/guest/counted_events.h"

#include <cmath>

namespace tracegate {
namespace {

class EventCounter {
 public:
  explicit EventCounter(const PluginRecords& records) : records_(records) {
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
    return sums;
  }

  // Traps and mispredictions are not counted by call stack, so each run of a block gets their mean.
  EventVector of_runs(const BlockRuns& chosen, Windows round) {
    std::erase_if(round, [](const WindowWeight& part) { return part.weight < 0; });
    BlockRuns all(whole_.size());
    records_.for_each(&PluginRecords::Window::runs, round,
                      [&](const plugin::RunsRecord& runs, double weight) {
                        all[runs.block] += weight * static_cast<double>(runs.runs);
                      });
    EventVector sum;
    for_each(round, [&](std::uint32_t block, const EventVector& events, double weight) {
      if (all[block] > 0) sum.add(events, weight * chosen[block] / all[block]);
    });
    return sum;
  }

 private:
  EventVector decode(std::uint32_t block, std::uint32_t first) {
    EventVector events;
    for (const PluginRecords::Instruction instruction :
         std::span(records_.instructions[block]).subspan(first))
      decoder_.add_events(instruction, is_kernel_address(records_.blocks[block].address), events);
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
      if (count > 0 && kind.event != CpuEvent::string_rounds) events[kind.name].emplace(function, count);
    }
  }
  return events;
}

}  // namespace

CountedInstructions count_instructions(const PluginRecords& records, const Windows& round) {
  CountedInstructions counted;
  records.for_each(&PluginRecords::Window::runs, round, [&](const plugin::RunsRecord& runs, double weight) {
    const double instructions =
        weight * static_cast<double>(runs.runs * records.instructions[runs.block].size());
    counted.all += instructions;
    if (!is_kernel_address(records.blocks[runs.block].address)) counted.in_user_space += instructions;
  });
  return counted;
}

CpuEvents count_events(const PluginRecords& records, std::span<const Windows> rounds, const Strings& names,
                       std::span<const BlockRuns> tracers_runs) {
  EventCounter counter(records);
  std::vector<EventVector> totals(rounds.size());
  std::vector<EventVector> of_tracer;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    counter.for_each(rounds[i], [&](std::uint32_t /*block*/, const EventVector& events, double weight) {
      totals[i].add(events, weight);
    });
    if (!tracers_runs.empty()) of_tracer.push_back(counter.of_runs(tracers_runs[i], rounds[i]));
  }
  EventVector in_user_space;
  std::map<std::string_view, EventVector> functions;
  const std::vector<EventVector> blocks = counter.by_block(mean_round(rounds));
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
