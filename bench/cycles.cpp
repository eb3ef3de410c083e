// Estimated cycles against published ratios, against themselves, and against this machine's clock.

#include <fmt/format.h>

#include "base/error.h"
#include "base/median.h"
#include "base/programs.h"
#include "base/units.h"
#include "machine/price_fit.h"
#include "markdown.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

const Cell& cell_under(const Result& result, const std::string& tracer) {
  return *std::ranges::find(result.cells, tracer, &Cell::tracer);
}

// The machine's kernel for a guest.
Strings twin_option(const char* name) {
  const std::string image = environment_variable("TRACEGATE_TWIN");
  if (image.empty()) throw InputError("set TRACEGATE_TWIN to this machine's kernel, as for --kernel");
  return {name, image};
}

// By scenario and tracer, the median of some runs.
std::map<std::string, double> times_on_host(const fs::path& scenarios) {
  constexpr unsigned runs = 3;
  std::map<std::string, std::vector<double>> all;
  for (unsigned i = 0; i < runs; ++i) {
    for (const Cell& cell : run({"--no-baseline", "--time-budget", "0", scenarios}).cells)
      all[cell.scenario + "/" + cell.tracer].push_back(value_of(cell, metric::cost));
  }
  std::map<std::string, double> medians;
  for (const auto& [cell, times] : all) medians[cell] = median_of(times);
  return medians;
}

}  // namespace

void tracer_ratios() {
  struct Ratio {
    const char* dearer;
    const char* cheaper;
    double low;
    double high;
  };
  const Strings options{"--no-baseline", "--kernel", kernels().back()};
  const Result result = run(
      options + Strings{source_file("bench/cycles/ratios.toml"), source_file("bench/cycles/uprobe.toml")});
  MarkdownTable table({"Added cost", ">Instructions", ">Estimated cycles", ">Published"});
  for (const Ratio& ratio : {Ratio{"kprobe", "fentry", 3.2, 7.7}, Ratio{"kretprobe", "kprobe", 2.4, 3.1},
                             Ratio{"fexit", "fentry", 2.4, 5.4}, Ratio{"uprobe", "kprobe", 5, 20}}) {
    const auto by = [&](const char* name) {
      return value_of(cell_under(result, ratio.dearer), name) /
             value_of(cell_under(result, ratio.cheaper), name);
    };
    const double cycles = by(metric::cycles_overhead);
    table.add({fmt::format("{} over {}", ratio.dearer, ratio.cheaper), format_number(by(metric::overhead)),
               format_number(cycles), fmt::format("{} to {}", ratio.low, ratio.high)},
              {"within 20% of the published range", cycles >= 0.8 * ratio.low && cycles <= 1.2 * ratio.high});
  }
  const Result isolated =
      run(options + Strings{"--append", "pti=on", "--tracer", control_tracer, scenario_file("getppid")});
  const auto growth = [&](const char* name) {
    return value_of(isolated.cells.at(0), name) / value_of(result.cells.at(0), name) - 1;
  };
  table.add({"`pti=on`, on `getppid`", signed_percent(growth(metric::cost)),
             signed_percent(growth(metric::cycles)), "+73%; +136% without PCID"},
            {"+50% to +200%", growth(metric::cycles) >= 0.5 && growth(metric::cycles) <= 2});
  print_paragraph("BPF counters on " + kernels().back() + ", at the default profile's prices.");
  table.print();
}

void repeated_cycles() {
  const TempFolder baselines;
  const Strings options{"--kernel", kernels().back(), "--baseline", baselines.path(),
                        source_file("scenarios")};
  run(options + Strings{"--save-baseline"});
  MarkdownTable table(
      {"Run", ">Largest change, `getppid`, `read` and `open`", ">In any cell", ">Cells that did not pass"});
  for (const std::string parameter : {"", "nothing=1", "nothing=2", "nothing=3"}) {
    double of_calls = 0;
    double of_all = 0;
    unsigned others = 0;
    for (const Cell& cell :
         run(parameter.empty() ? options : options + Strings{"--append", parameter}).cells) {
      const double change = std::abs(cell.judgement.of(metric::cycles).change.value());
      if (is_one_of(cell.scenario, {"getppid", "read", "open"})) of_calls = std::max(of_calls, change);
      of_all = std::max(of_all, change);
      others += cell.judgement.status == Status::pass ? 0 : 1;
    }
    table.add({parameter.empty() ? "The same again" : "Booted with `" + parameter + "`",
               format_percent(of_calls), format_percent(of_all), std::to_string(others)},
              {"system calls within 0.2%, and all passed",
               (!parameter.empty() || of_calls <= 0.002) && others == 0});
  }
  print_paragraph("`cycles` of the quick suite on " + kernels().back() + ", against one baseline.");
  table.print();
}

void calibrated_time() {
  const fs::path profile = built_file("this-machine.toml");
  const fs::path scenarios = source_file("bench/cycles/unseen");
  const std::string said =
      output_of(tracegate_command({"calibrate", "--out", profile}) + twin_option("--image"));
  const std::map<std::string, double> times = times_on_host(scenarios);
  const Result counted =
      run(twin_option("--kernel") + Strings{"--no-baseline", "--machine", profile, scenarios});

  const auto time_of = [&](const Cell& cell) { return times.at(cell.scenario + "/" + cell.tracer); };
  std::vector<double> ns_per_instruction;
  ns_per_instruction.reserve(counted.cells.size());
  for (const Cell& cell : counted.cells)
    ns_per_instruction.push_back(time_of(cell) / value_of(cell, metric::cost));
  MarkdownTable table({"Cell", ">Measured ns", ">Estimated ns", ">Error", ">By instructions alone"});
  std::vector<double> of_events;
  std::vector<double> of_instructions;
  for (const Cell& cell : counted.cells) {
    const double estimate = value_of(cell, metric::estimated_time);
    of_events.push_back(estimate / time_of(cell) - 1);
    of_instructions.push_back(value_of(cell, metric::cost) * median_of(ns_per_instruction) / time_of(cell) -
                              1);
    table.add({cell.scenario + "/" + cell.tracer, format_number(time_of(cell)), format_number(estimate),
               signed_percent(of_events.back()), signed_percent(of_instructions.back())});
  }
  const PredictionErrors events = summarise_errors(of_events);
  const PredictionErrors instructions = summarise_errors(of_instructions);
  table.add({"**Median**", "", "", format_percent(events.median), format_percent(instructions.median)},
            {"under 15%", events.median < 0.15});
  table.add({"**Nine in ten**", "", "", format_percent(events.ninth_decile),
             format_percent(instructions.ninth_decile)},
            {"under 35%", events.ninth_decile < 0.35});
  print_paragraph(fmt::format(
      "`calibrate` on this machine, with {} in the guest, said:\n\n```text\n{}\n```\n\n"
      "Then {} cells that it never saw. Instructions alone have the median price of these very cells.",
      counted.kernels.at(0).environment.release, last_lines(said, 2), counted.cells.size()));
  table.print();
}

}  // namespace tracegate::bench
