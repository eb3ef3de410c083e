#include "target/guest/plugin_counts.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "base/units.h"
#include "target/guest/code_names.h"
#include "target/guest/counted_profile.h"
#include "target/guest/counted_sharing.h"

namespace tracegate {
namespace {

// Why the events would not be those of the cell's cost, or "".
std::string estimate_obstacle(const Workload& workload, const Measurement& measured,
                              const PluginRecords& records) {
  constexpr double most_untimed = 0.02;
  for (const OutputMetric& own : workload.metrics) {
    if (is_estimate(own.name)) return fmt::format("the scenario has a metric of its own named {}", own.name);
  }
  if (workload.benchmark.empty()) return "";
  const double counted = count_instructions(records, runs_by_block(records, mean_round(measured.rounds))).all;
  const double timed =
      std::reduce(measured.cost.begin(), measured.cost.end()) / static_cast<double>(measured.cost.size());
  if (counted <= timed * (1 + most_untimed)) return "";
  return fmt::format("the benchmark times only {} of what it executes", format_percent(timed / counted));
}

// Not the harness's, which the empty rounds take off again.
std::vector<bool> blocks_of_workload(const PluginRecords& records, std::span<const Windows> rounds) {
  constexpr double least_runs = 1e-4;
  std::vector<bool> counts;
  for (const double net : runs_by_block(records, mean_round(rounds)))
    counts.push_back(std::abs(net) > least_runs);
  return counts;
}

void add_sharing(Measurement& measured, const Workload& workload, const PluginLoad& plugin,
                 const PluginRecords& records, const Strings& functions) {
  if (!records.has_all_lines) {
    measured.warnings.emplace_back("shared lines were not counted: a round touches too much memory");
    return;
  }
  std::map<std::uint64_t, DataName> data;
  for (std::size_t i = 0; i < std::min(plugin.named_lines.size(), measured.line_names.size()); ++i)
    data[plugin.named_lines[i].address] = measured.line_names[i];
  CountedSharing counted =
      count_sharing(records, measured.rounds, functions, data, !workload.builtin.empty());
  measured.line_transfers = std::move(counted.transfers);
  measured.shared_lines = std::move(counted.lines);
}

}  // namespace

void start_plugin(const PluginLoad& plugin, std::uint64_t timer_handler) {
  const plugin::Start start{timer_handler, 1};
  checked(pwrite(plugin.start.get(), &start, sizeof start, 0), "cannot start the QEMU plugin");
}

std::string_view choose_lines_to_name(PluginLoad& plugin) {
  const std::string text = read_file(plugin.records.path());
  plugin.named_lines = lines_to_name(PluginRecords(text));
  return {reinterpret_cast<const char*>(plugin.named_lines.data()),
          plugin.named_lines.size() * sizeof(LineBytes)};
}

void add_plugin_counts(Reply& reply, const MeasureRequest& request, const PluginLoad& plugin,
                       GuestCode code) {
  const std::string_view kernel_symbols = code.kernel_symbols;
  Measurement& measured = reply.measurement.value();
  try {
    const std::string text = read_file(plugin.records.path());
    const PluginRecords records(text);
    if (records.blocks.size() == 1) throw Error("the QEMU plugin did not start");
    // A benchmark's own timer decides which instructions are its cost.
    for (const Windows& round : request.workload.benchmark.empty() ? measured.rounds : std::vector<Windows>())
      measured.user_cost.push_back(count_instructions(records, runs_by_block(records, round)).in_user_space);
    if (!reply.code_map || kernel_symbols.empty()) throw Error("the guest did not describe its code");
    std::vector<CodeRange> ranges = reply.code_map->ranges;
    if (!plugin.counts_stacks) append(ranges, reply.code_map->modules);
    code.ranges = ranges;
    const Strings names = name_blocks(
        records.blocks, code,
        plugin.counts_stacks ? std::vector<bool>() : blocks_of_workload(records, measured.rounds));

    if (const unsigned cpus = request.workload.cpus; cpus > 1) {
      add_sharing(measured, request.workload, plugin, records, names);
      for (const Windows& round : measured.rounds)
        measured.ipis.push_back(count_ipis(records, round, names, code, cpus));
    }
    CountedRounds counted;
    if (plugin.counts_stacks) {
      counted = count_rounds(records, measured.rounds, names, request.control_functions);
      measured.profile = std::move(counted.profile);
      measured.profile.calls = count_calls(records, mean_round(measured.rounds), names, kernel_symbols);
      measured.functions_run = std::move(counted.functions_run);
      measured.tracer_cost = std::move(counted.tracer_cost);
    }
    if (const std::string obstacle = estimate_obstacle(request.workload, measured, records);
        !obstacle.empty()) {
      measured.warnings.push_back("there is no estimate of cycles, since " + obstacle);
    } else {
      measured.cpu_events =
          count_events(records, code.architecture, measured.rounds, names, counted.tracers_runs);
    }
  } catch (const Error& error) {
    measured.warnings.push_back(std::string("not explained, and no estimate of cycles: ") + error.what());
  }
}

}  // namespace tracegate
