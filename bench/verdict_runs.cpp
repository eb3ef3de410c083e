#include "verdict_runs.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "base/error.h"
#include "model/documents.h"
#include "sys/machine.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

constexpr unsigned unchanged_runs_per_planted = 5;

// Computes, and walks over more memory than a core's own caches hold.
void keep_busy(const std::stop_token& stop, int cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  sched_setaffinity(0, sizeof only, &only);
  std::vector<std::uint64_t> memory(1 << 19);
  for (std::uint64_t state = 1; !stop.stop_requested();) {
    for (volatile std::uint64_t& word : memory) word = state = state * 6364136223846793005U + word + 1;
  }
}

void run_google_benchmark(const fs::path& file) {
  if (fs::exists(file)) return;
  const std::string names = join({verdict_workloads.begin(), verdict_workloads.end()}, "|");
  write_file_atomically(file, output_of({built_file("tracegate-workload"),
                                         "--benchmark_filter=^(" + names + ")/", "--benchmark_repetitions=10",
                                         "--benchmark_min_time=0.005", "--benchmark_format=json"}));
}

// Each run plants in one control and one traced cell, and the workloads take turns.
Strings planting(unsigned run) {
  const auto workload = [](unsigned index) { return verdict_workloads.at(index % verdict_workloads.size()); };
  return {fmt::format("--plant={}/none=10%", workload(run)),
          fmt::format("--plant={}/perf-stat=10%", workload(run + 2))};
}

}  // namespace

VerdictRuns::VerdictRuns(const fs::path& state, bool busy, unsigned runs)
    : folder_(state / (busy ? "busy" : "idle")), busy_(busy), runs_(runs) {}

void VerdictRuns::measure(bool makes_load) const {
  const auto start = std::chrono::steady_clock::now();
  write_suite();
  // Before the load starts: a baseline is taken at a good moment, and used at any.
  run_suite(folder_ / "baseline.json", {"--save-baseline"});
  run_google_benchmark(google_baseline());

  std::vector<std::jthread> load;
  for (const int cpu : busy_&& makes_load ? allowed_cpus() : std::vector<int>())
    load.emplace_back(keep_busy, cpu);
  for (unsigned run = 0; run < runs_; ++run) {
    run_suite(file_of(Kind::unchanged, run), {});
    run_google_benchmark(file_of(Kind::google, run));
    if (run % unchanged_runs_per_planted == 0) {
      const unsigned planted = run / unchanged_runs_per_planted;
      run_suite(file_of(Kind::planted, planted), planting(planted));
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "{}: run {} of {} after {:.0f} s\n", folder_.filename().native(), run + 1, runs_,
               elapsed.count());
  }
}

std::vector<fs::path> VerdictRuns::files(Kind kind) const {
  std::vector<fs::path> found;
  for (unsigned run = 0; run < count_of(kind); ++run) {
    if (fs::exists(file_of(kind, run))) found.push_back(file_of(kind, run));
  }
  return found;
}

fs::path VerdictRuns::file_of(Kind kind, unsigned run) const {
  constexpr std::array names{"unchanged", "planted", "google"};
  return folder_ / fmt::format("{}-{:03}.json", names.at(static_cast<std::size_t>(kind)), run + 1);
}

unsigned VerdictRuns::count_of(Kind kind) const {
  return kind == Kind::planted ? (runs_ + unchanged_runs_per_planted - 1) / unchanged_runs_per_planted
                               : runs_;
}

void VerdictRuns::write_suite() const {
  for (const char* const workload : verdict_workloads) {
    write_file_atomically(folder_ / "scenarios" / fmt::format("{}.toml", workload),
                          fmt::format("[workload]\nbuiltin = '{}'\n\n[[tracer]]\ntype = 'perf-stat'\n"
                                      "events = ['page-faults', 'context-switches']\n",
                                      workload));
  }
}

void VerdictRuns::run_suite(const fs::path& file, const Strings& options) const {
  if (fs::exists(file)) return;
  const Result result = run(options + Strings{"--baseline", folder_ / "baselines", folder_ / "scenarios"});
  // Counted, such a run would look like one with no false alarm.
  for (const Cell& cell : result.cells) {
    if (cell.judgement.status == Status::error) throw Error(cell.path() + ": " + cell.judgement.reason);
  }
  write_file_atomically(file, result_to_json(result));
}

}  // namespace tracegate::bench
