// The overhead of each tracer in scenarios/read.toml, against the same set-up made with plain tools.

#include <fmt/format.h>

#include <cmath>

#include "bare.h"
#include "base/error.h"
#include "base/units.h"
#include "markdown.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

Figures trace_with_plain_tools(const std::string& kernel, const std::string& tracer) {
  if (tracer != "ebpf") {
    return in_guest(kernel, Strings{source_file("bench/reference/trace.sh"), tracer} + bare_loop("read"));
  }
  const std::string object = built_file("bench/hits.bpf.o");
  return in_guest(kernel, Strings{built_file("bench/bare-loader"), object} + bare_loop("read"), {object});
}

// A reference that missed events would look cheap.
void require_every_event(const Figures& traced, const std::string& tracer) {
  constexpr double reads_at_start_up = 10;
  const double extra = traced.at("events") - traced.at("operations");
  if (extra >= 0 && extra <= reads_at_start_up) return;
  throw Error(fmt::format("the reference for {} saw {} events in {} reads", tracer, traced.at("events"),
                          traced.at("operations")));
}

}  // namespace

void tracer_overhead() {
  MarkdownTable table({"Kernel", "Tracer", ">tracegate", ">Plain tools", ">Difference"});
  for (const std::string& kernel : kernels()) {
    const Result result = run({"--kernel", kernel, "--no-baseline", scenario_file("read")});
    const double untraced = in_guest(kernel, bare_loop("read")).at("mean");
    for (const Cell& cell : result.cells) {
      if (cell.is_control()) continue;
      const Figures traced = trace_with_plain_tools(kernel, cell.tracer);
      require_every_event(traced, cell.tracer);
      const double reference = traced.at("mean") - untraced;
      const double overhead = value_of(cell, metric::overhead);
      const double difference = overhead - reference;
      table.add({kernel, cell.tracer, format_number(overhead), format_number(reference),
                 fmt::format("{} ({})", signed_number(difference), signed_percent(difference / reference))},
                {"within 2% or 10", std::abs(difference) <= std::max(0.02 * reference, 10.0)});
    }
  }
  print_paragraph("Instructions added to one `read`.");
  table.print();
}

}  // namespace tracegate::bench
