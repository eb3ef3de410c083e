// Whether time and memory grow in step with the size of a run.

#include <fmt/format.h>

#include "base/units.h"
#include "markdown.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

// A first run stores the baselines, so that the one that is measured also reads and judges them.
Usage usage_for_cells(std::size_t count) {
  const TempFolder scratch;
  for (std::size_t i = 0; i < count; ++i) {
    write_file_atomically(scratch.path() / fmt::format("suite/{}.toml", i),
                          "workload.builtin = 'getppid'\ngate.tolerance = '1000%'\n");
  }
  const Strings command =
      tracegate_command({"run", scratch.path() / "suite", "--time-budget", "0", "--baseline",
                         scratch.path() / "baselines", "--out", scratch.path() / "out"});
  output_of(command + Strings{"--save-baseline"});
  return usage_of(command);
}

Usage usage_for_probes(std::size_t count) {
  const TempFolder scratch;
  write_file_atomically(scratch.path() / "probes", firing_probes(count));
  return usage_of(tracegate_command({"validate", "--kernel", kernels().back(), "--strict",
                                     scratch.path() / "probes", "--out", scratch.path()}));
}

}  // namespace

void growth_with_size() {
  usage_for_probes(1);
  MarkdownTable table({"What", ">100", ">1,000", ">Ratio"});
  for (const auto& [what, usage_for] :
       {std::pair{"Cells", &usage_for_cells}, {"Probes", &usage_for_probes}}) {
    const Usage usual = usage_for(100);
    const Usage large = usage_for(1000);
    const auto add = [&](const std::string& name, double Usage::*figure, const std::string& unit) {
      table.add({name, format_number(usual.*figure) + unit, format_number(large.*figure) + unit,
                 fmt::format("{:.1f}x", large.*figure / usual.*figure)});
    };
    add(std::string(what) + ": time", &Usage::seconds, " s");
    add(std::string(what) + ": peak memory", &Usage::peak_mib, " MiB");
  }
  print_paragraph("One run each. Linear growth is a ratio of at most about 10.");
  table.print();
}

}  // namespace tracegate::bench
