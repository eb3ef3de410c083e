#include "report/baseline_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "model/names.h"
#include "report/numbers.h"
#include "report/result/readings.h"
#include "report/table.h"

namespace tracegate {
namespace {

// The cells of one file may have been saved by different runs.
std::vector<Environment> environments_of(const Baseline& baseline) {
  std::vector<Environment> environments;
  for (const BaselineCell& cell : baseline.cells) {
    if (std::ranges::count(environments, cell.environment) == 0) environments.push_back(cell.environment);
  }
  return environments;
}

std::string render_environment(const Baseline& baseline, const Environment& environment) {
  Strings cells;
  for (const BaselineCell& cell : baseline.cells) {
    if (cell.environment == environment) cells.push_back(baseline.scenario + "/" + cell.tracer);
  }
  Table table;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) table.add({{name}, {value}});
  };
  add("release", environment.release);
  add("clock", clock_description({.clock = baseline.clock, .environment = environment}));
  add("command line", environment.command_line);
  add("CPUs", fmt::format("{} x {}", environment.cpu_count, environment.cpu_model));
  if (environment.is_guest()) add("QEMU", fmt::format("{} ({})", environment.qemu, environment.accelerator));
  add("mitigations", join(environment.mitigations, "; "));
  add("compiler", environment.compiler);
  add("libc", environment.libc);
  add("method", std::to_string(environment.method));
  const std::string which = cells.size() == baseline.cells.size() ? "" : " of " + join(cells, ", ");
  return fmt::format("Environment{}\n{}", printable(which), table.render({}, 2));
}

}  // namespace

std::string render_baseline_list(const std::vector<Baseline>& baselines) {
  if (baselines.empty()) return "";
  Table table;
  table.add({{"label"}, {"clock"}, {"scenario"}, {"release"}, {"tracers"}});
  for (const Baseline& baseline : baselines) {
    Strings releases;
    Strings tracers;
    for (const BaselineCell& cell : baseline.cells) {
      add_once(releases, cell.environment.release);
      tracers.push_back(cell.tracer);
    }
    table.add({{baseline.label},
               {std::string(name_of(baseline.clock))},
               {baseline.scenario},
               {join(releases, ", ")},
               {join(tracers, ", ")}});
  }
  return table.render();
}

std::string render_baseline(const Baseline& baseline) {
  Table table({Align::left, Align::left, Align::right});
  for (const BaselineCell& cell : baseline.cells) {
    table.add({{cell.tracer}, {"operations"}, {format_count(cell.operations)}});
    if (cell.tracer != control_tracer)
      table.add({{}, {"events"}, {describe_events(cell.events), Colour::plain, 2}});
    for (const auto& [name, figure] : cell.metrics) {
      table.add({{}, {name}, {format_number(figure.value)}, {figure.unit}});
      if (!figure.estimate || name != (cell.tracer == control_tracer ? metric::cost : metric::overhead))
        continue;
      table.add({{},
                 {figure.estimate->stretches > 0 ? "  run-to-run spread" : "  assumed spread"},
                 {format_number(figure.estimate->spread)},
                 {figure.unit}});
    }
    if (!cell.speed) continue;
    table.add({{}, {"machine's step"}, {format_number(cell.speed->step_ns)}, {"ns"}});
    table.add({{}, {"SMT contention"}, {format_number(cell.speed->contention)}, {"x"}});
  }
  std::string text =
      printable(fmt::format("{}/{}/{}\n", baseline.label, name_of(baseline.clock), baseline.scenario));
  text += table.render({}, 2);
  for (const Environment& environment : environments_of(baseline)) {
    text += render_environment(baseline, environment);
  }
  return text;
}

}  // namespace tracegate
