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

Figures trace_with_plain_tools(const std::string& kernel, const std::string& tracer,
                               const fs::path& programs) {
  const Strings loop{programs / "bare-loop", "read"};
  if (tracer != "ebpf") {
    return in_guest(kernel, Strings{source_file("bench/reference/trace.sh"), tracer} + loop);
  }
  const std::string object = built_file("bench/hits.bpf.o");
  return in_guest(kernel, Strings{programs / "bare-loader", object} + loop, {object});
}

// A reference that missed events would look cheap.
void require_every_event(const Figures& traced, const std::string& tracer) {
  constexpr double reads_at_start_up = 10;
  const double extra = traced.at("events") - traced.at("operations");
  if (extra >= 0 && extra <= reads_at_start_up) return;
  throw Error(fmt::format("the reference for {} saw {} events in {} reads", tracer, traced.at("events"),
                          traced.at("operations")));
}

// `programs` has the references, built for those kernels.
void compare_with_plain_tools(const Strings& specs, const fs::path& programs) {
  MarkdownTable table({"Kernel", "Tracer", ">tracegate", ">Plain tools", ">Difference"});
  for (const std::string& kernel : specs) {
    const Result result = run({"--kernel", kernel, "--no-baseline", scenario_file("read")});
    const double untraced = in_guest(kernel, {programs / "bare-loop", "read"}).at("mean");
    for (const Cell& cell : result.cells) {
      if (cell.is_control()) continue;
      const Figures traced = trace_with_plain_tools(kernel, cell.tracer, programs);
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

}  // namespace

void tracer_overhead() {
  compare_with_plain_tools(kernels(), built_file("bench"));
}

void tracer_overhead_on_arm64() {
  const TempFolder programs;
  const fs::path sysroot = built_file("cross-sysroot/usr");
  const std::string libraries = sysroot / "lib/aarch64-linux-gnu";
  for (const auto& [name, source] :
       {std::pair("bare-loop", "loop.c"), std::pair("bare-loader", "loader.c")}) {
    output_of({"aarch64-linux-gnu-gcc", "-O2", "-D_GNU_SOURCE", "-I", sysroot / "include", "-I",
               sysroot / "include/aarch64-linux-gnu", "-o", programs.path() / name,
               source_file("bench/reference") / source, "-L", libraries, "-lbpf",
               "-Wl,--as-needed,-z,now,-rpath-link," + libraries});
  }
  compare_with_plain_tools({arm64_kernel}, programs.path());
}

}  // namespace tracegate::bench
