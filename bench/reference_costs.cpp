// Each tracer's cost, against what the same set-up cost when it was made by hand with plain tools.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdlib>

#include "bare.h"
#include "base/error.h"
#include "base/programs.h"
#include "base/units.h"
#include "markdown.h"
#include "model/documents.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

struct Reference {
  std::string_view label;
  std::string_view scenario;  // of reference/costs/
  std::string_view tracer;
  std::array<double, 2> cost;  // on each of kernels(); 0 where the kernel lacks the tracer
  double tolerance = 0.03;
};

constexpr double for_outside_tools = 0.1;
constexpr std::array<double, 2> perf_trace_reference{10177, 10467};
// The references in user space include a loop of this length. Ours is in a command, whose start is left out.
constexpr double calling_loop = 9;

// docs/accuracy.md says how these were taken.
constexpr auto references = std::to_array<Reference>({
    {"none", "read", "none", {667, 652}},
    {"perf stat, software counters", "read", "perf-stat-software", {667, 652}},
    {"perf stat, tracepoint", "read", "perf-stat-tracepoint", {1124, 1116}},
    {"tracefs tracepoint", "read", "tracepoint", {1406, 1405}},
    {"tracefs kprobe", "read", "kprobe", {1475, 1475}},
    {"tracefs kretprobe", "read", "kretprobe", {1722, 1765}},
    {"function, filtered", "read", "function", {1209, 1202}},
    {"function, everything", "read", "function-all", {10422, 9452}},
    {"function_graph, filtered", "read", "function-graph", {1996, 2080}},
    {"function_graph, with callees", "read", "function-graph-callees", {15966, 16714}},
    {"kprobe latency histogram", "read", "kprobe-hist", {5671, 5741}},
    {"BPF fentry", "read", "bpf-fentry", {799, 791}},
    {"BPF fexit", "read", "bpf-fexit", {854, 852}},
    {"BPF raw tracepoint", "read", "bpf-raw-tracepoint", {789, 796}},
    {"BPF tracepoint", "read", "bpf-tracepoint", {1113, 1106}},
    {"BPF kprobe", "read", "bpf-kprobe", {1012, 1016}},
    {"BPF kretprobe", "read", "bpf-kretprobe", {1252, 1297}},
    {"BPF kprobe.multi", "read", "bpf-kprobe-multi", {0, 915}},
    {"uprobe on a `lea`", "lea", "bpf-uprobe", {1863, 1859}},
    {"uprobe on a `push`", "push", "bpf-uprobe", {1243, 1139}},
    {"uretprobe", "lea", "bpf-uretprobe", {3080, 2911}},
    {"USDT", "marker", "bpf-usdt", {1153, 1048}},
    {"strace", "read", "strace", {36561, 42666}, for_outside_tools},
    {"ltrace", "read", "ltrace", {254532, 251141}, for_outside_tools},
    {"bpftrace, with a filter on `comm`", "read", "bpftrace", {1207, 1259}, for_outside_tools},
    {"LTTng-UST", "lttng", "lttng-ust", {889, 891}, for_outside_tools},
    {"perf trace", "read", "perf-trace", perf_trace_reference, for_outside_tools},
});

// Not through run(), since one cell is known to be unsupported. A bad count or an error still throws.
Result measure_references() {
  const TempFolder reports;
  Strings command = tracegate_command({"run", "--no-baseline", "--format", "json", "--out", reports.path(),
                                       source_file("bench/reference/costs")});
  if (fs::exists(built_file("bench/lttng-calls")) && find_program("lttng", "."))
    command.push_back(source_file("bench/reference/costs/lttng"));
  for (const std::string& kernel : kernels()) command.push_back("--kernel=" + kernel);
  const char* const path = std::getenv("PATH");
  return result_from_json(
      output_of(command, {fmt::format("PATH={}:{}", built_file("bench").native(), path ? path : "/usr/bin")}),
      "the result");
}

struct Comparison {
  Strings columns;  // our cost, the reference's, and the difference
  bool is_met = false;
};

Comparison compare(const Result& result, const Reference& reference, std::size_t kernel) {
  const double expected = reference.cost.at(kernel);
  if (expected == 0) return {{"lacks it", "", ""}, true};
  const Cell* const cell =
      result.find_cell(result.kernels.at(kernel).label, reference.scenario, reference.tracer);
  if (cell == nullptr) return {{"not installed", "", ""}, false};
  const double cost = reference.scenario.starts_with("read")
                          ? value_of(*cell, metric::cost)
                          : value_of(*cell, metric::overhead) + calling_loop;
  const double off_by = cost / expected - 1;
  return {{format_number(cost), format_number(expected), fmt::format("{:+.1f}%", 100 * off_by)},
          std::abs(off_by) <= reference.tolerance};
}

// With one CPU the reader falls behind, and does the rest of its work after the loop.
void print_perf_trace_experiment(const Result& result) {
  MarkdownTable table(
      {"Kernel", ">While the loop runs", ">Reference", ">Until the reader is done", ">tracegate"});
  for (std::size_t kernel = 0; kernel < kernels().size(); ++kernel) {
    const Figures plain = in_guest(
        kernels()[kernel], Strings{"perf", "trace", "-e", "read", "-m", "8M", "-o", "/tmp/calls", "--"} +
                               bare_loop("read") + Strings{"100"});
    const Cell& cell = *result.find_cell(result.kernels.at(kernel).label, "read", "perf-trace");
    table.add({kernels()[kernel], format_number(plain.at("elapsed")),
               format_number(perf_trace_reference.at(kernel)), format_number(plain.at("mean")),
               format_number(value_of(cell, metric::cost))});
  }
  print_paragraph("Plain `perf trace` around the bare loop, counted in two ways.");
  table.print();
}

void print_cpu_model_experiment(const Result& pinned) {
  const ColdCache cache;  // a snapshot is of one CPU model
  Strings arguments{"--no-baseline", "--tracer=strace", "--tracer=ltrace",
                    source_file("bench/reference/costs/read.toml")};
  for (const std::string& kernel : kernels()) arguments.push_back("--kernel=" + kernel);
  const Result on_max = run(
      arguments, cache.variables() +
                     Strings{"TRACEGATE_QEMU=" + source_file("bench/reference/qemu-cpu-max.sh").string()});

  MarkdownTable table({"Kernel", "Tracer", ">Pinned model", ">`-cpu max`", ">Reference", ">Off by"});
  for (const Reference& reference : references) {
    if (!is_one_of(reference.tracer, {"strace", "ltrace"})) continue;
    for (std::size_t kernel = 0; kernel < kernels().size(); ++kernel) {
      table.add(Strings{kernels()[kernel], std::string(reference.label),
                        compare(pinned, reference, kernel).columns.at(0)} +
                compare(on_max, reference, kernel).columns);
    }
  }
  print_paragraph(
      "tracegate on the references' CPU model, where each byte that is copied counts as an instruction.");
  table.print();
}

}  // namespace

void reference_costs() {
  const Result result = measure_references();
  MarkdownTable table({"Tracer", ">6.1", ">Reference", ">Off by", ">6.12", ">Reference", ">Off by"});
  for (const Reference& reference : references) {
    bool is_met = true;
    Strings row{std::string(reference.label)};
    for (std::size_t kernel = 0; kernel < kernels().size(); ++kernel) {
      const Comparison comparison = compare(result, reference, kernel);
      row = row + comparison.columns;
      is_met = is_met && comparison.is_met;
    }
    table.add(row, {"within " + format_percent(reference.tolerance), is_met});
  }
  print_paragraph("Instructions for one `read`, or for one call in user space.");
  table.print();
  print_cpu_model_experiment(result);
  print_perf_trace_experiment(result);
}

}  // namespace tracegate::bench
