// A user's Google Benchmark program, with a start-up and a set-up that cost far more than an iteration.

#include <benchmark/benchmark.h>
#include <unistd.h>

namespace {

void calls(benchmark::State& state) {
  for (int i = 0; i < 1000; ++i) getuid();
  for ([[maybe_unused]] auto iteration : state) {
    for (auto left = state.range(0); left > 0; --left) getppid();
  }
}

}  // namespace

BENCHMARK(calls)->Arg(1)->Arg(4);
BENCHMARK(calls)->Arg(1)->Iterations(500);
BENCHMARK_MAIN();
