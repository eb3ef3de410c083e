// tracegate-workload. By hand it is an ordinary Google Benchmark program that holds the built-in workloads.
// The agent starts it as `--builtin NAME` or `--command PROGRAM ...`, and then gives it orders.

#include <fcntl.h>

#include <cstdio>
#include <functional>
#include <limits>

#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

int run_by_hand(int argc, char** argv) {
  Driver driver(false);
  for (const Builtin& builtin : builtins()) {
    benchmark::RegisterBenchmark(std::string(builtin.name).c_str(), builtin.benchmark, std::ref(driver))
        ->UseRealTime();
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

int run_for_agent(bool is_command, const Strings& words) {
  checked(fcntl(order_fd, F_SETFD, FD_CLOEXEC), "there is no agent to take orders from");
  Driver driver(true);
  const auto workload = [&](benchmark::State& state) {
    // Set-up waits for the tracer, which then follows any process that it starts.
    const char started = 1;
    Order order;
    must(send_bytes(order_fd, &started, 1) && receive_bytes(order_fd, &order, sizeof order),
         "the agent is gone");
    if (is_command) {
      command_benchmark(state, driver, words);
    } else {
      find_builtin(words.at(0)).benchmark(state, driver);
    }
  };
  benchmark::RegisterBenchmark("workload", workload)
      ->Iterations(std::numeric_limits<benchmark::IterationCount>::max() / 2);
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
  return 0;
}

}  // namespace
}  // namespace tracegate

int main(int argc, char** argv) {
  try {
    const std::string_view mode = argc > 2 ? argv[1] : "";
    if (mode != "--builtin" && mode != "--command") return tracegate::run_by_hand(argc, argv);
    return tracegate::run_for_agent(mode == "--command", {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "\n%s\n", error.what());
    return 1;
  }
}
