// tracegate-benchmark SUITE [PART...]: measures tracegate against its targets, and prints Markdown.
// A missed target is a finding, not an error: the exit status only tells whether all could be measured.

#include <fmt/format.h>

#include <array>
#include <cstdio>

#include "base/error.h"
#include "parts.h"
#include "sys/machine.h"
#include "sys/waiting.h"
#include "target/guest/qemu.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

struct Part {
  std::string_view suite;
  std::string_view name;
  std::string_view title;
  void (*measure)();
};

constexpr auto parts = std::to_array<Part>({
    {"accuracy", "overhead", "Tracer overhead against plain tools", tracer_overhead},
    {"accuracy", "reference", "Every tracer against its reference cost", reference_costs},
    {"accuracy", "untraced", "Untraced cost against a bare loop", untraced_cost},
    {"accuracy", "repeat", "The same run again", repeatability},
    {"accuracy", "regressions", "Planted regressions", planted_regressions},
    {"accuracy", "idle", "Idle time is not cost", idle_time},
    {"agents", "libbpf", "Debian's libbpf-tools", libbpf_tools},
    {"agents", "bpftrace", "The tools of this machine's bpftrace", own_bpftrace_tools},
    {"agents", "trixie", "The tools of Debian 13's bpftrace", later_bpftrace_tools},
    {"arm64", "overhead", "Tracer overhead against plain tools", tracer_overhead_on_arm64},
    {"arm64", "repeat", "The same run again, and its time", reruns_on_arm64},
    {"cycles", "ratios", "Ratios between tracers", tracer_ratios},
    {"cycles", "repeat", "The same run again", repeated_cycles},
    {"cycles", "calibrated", "Against a real clock", calibrated_time},
    {"parameters", "dummy", "Kernel parameters that do nothing", dummy_parameters},
    {"parameters", "kernel", "The same, for the kernel suite", dummy_parameters_of_kernel_suite},
    {"speed", "exec", "Running a command", exec_speed},
    {"speed", "scenario", "One scenario", scenario_speed},
    {"speed", "kernel", "The kernel suite", kernel_suite_speed},
    {"speed", "explain", "Explaining", explaining},
    {"speed", "validate", "Validating probes", validation_speed},
    {"speed", "history", "The history of 1,000 results", history_speed},
    {"speed", "quickstart", "The quickstart", quickstart_speed},
    {"speed", "scale", "Ten times the usual size", growth_with_size},
});

std::vector<Part> choose_parts(std::string_view suite, const Strings& wanted) {
  std::vector<Part> chosen;
  Strings names;
  for (const Part& part : parts) {
    if (part.suite != suite) continue;
    names.emplace_back(part.name);
    if (wanted.empty() || is_one_of(part.name, wanted)) chosen.push_back(part);
  }
  if (names.empty())
    throw InputError(
        "usage: scripts/benchmark accuracy|agents|arm64|cycles|parameters|speed|verdicts [PART...]");
  for (const std::string& name : wanted) {
    if (is_one_of(name, names)) continue;
    throw InputError(fmt::format("there is no part '{}'; {}", name, suggest(name, names)));
  }
  return chosen;
}

void print_versions(std::string_view suite) {
  // That one has kernels of its own, which its tables name.
  if (suite != "agents") {
    Strings releases;
    for (const std::string& kernel : suite == "arm64" ? Strings{arm64_kernel} : kernels())
      releases.push_back(fetch(kernel).release);
    fmt::print("- Kernels: {}\n", join(releases, ", "));
  }
  fmt::print("- {}\n", split(output_of({find_qemu(x86_64_architecture()), "--version"}), "\n").at(0));
  fmt::print("- Host: {}, {} CPUs\n", cpu_info("model name"), allowed_cpus().size());
}

void measure(const std::vector<Part>& chosen) {
  print_versions(chosen.at(0).suite);
  for (const Part& part : chosen) {
    fmt::print("\n### {}\n\n`scripts/benchmark {} {}`\n", part.title, part.suite, part.name);
    std::fflush(stdout);
    part.measure();
  }
}

}  // namespace
}  // namespace tracegate::bench

int main(int argc, char** argv) {
  using namespace tracegate;
  try {
    catch_interrupts();
    const std::string_view suite = argc > 1 ? argv[1] : "";
    const Strings arguments(argv + std::min(argc, 2), argv + argc);
    if (suite == "verdicts") {
      bench::wall_verdicts(arguments);
    } else {
      bench::measure(bench::choose_parts(suite, arguments));
    }
    return 0;
  } catch (const InputError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "benchmark: %s\n", error.what());
    return 1;
  }
}
