#pragma once

#include <cstdint>
#include <string>

#include "model/plan.h"

namespace tracegate {

// Reads figures from what users' programs print.

// Why this is not a usable regex or JSON pointer, or "".
std::string regex_problem(const std::string& regex);
std::string pointer_problem(const std::string& pointer);

// A regex is tried on each line of both streams, a pointer on each JSON document that starts a line of
// `output`. The last match counts. Throws if there is none, or it is not a number.
double read_metric(const OutputMetric& metric, const std::string& output, const std::string& errors);

// Throws unless the output tells a whole number above 0.
std::uint64_t read_operations(const PrintedOperations& printed, const std::string& output,
                              const std::string& errors);

// One run of a Google Benchmark program, for one of its benchmarks.
struct BenchmarkRun {
  double cpu_ns = 0;  // of one iteration
  double real_ns = 0;
  std::uint64_t iterations = 0;  // with those by which it searched for a long enough run
};

// From its JSON report and its log at --v=2. Throws if the benchmark failed or was skipped.
BenchmarkRun read_benchmark_run(const std::string& report, const std::string& log);

}  // namespace tracegate
