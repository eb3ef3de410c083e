#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/settings.h"
#include "model/trial.h"

namespace tracegate {

enum class Clock { instructions, wall };
enum class Scope { workload, system };

// The name and type of every scenario's untraced control.
inline constexpr const char* control_tracer = "none";

// A figure that a command prints, found by exactly one of `regex` and `pointer`.
struct OutputMetric {
  std::string name;
  std::string regex;
  std::string pointer;  // into JSON
  std::string unit;
  bool higher_is_better = false;
};

struct Mount {
  std::string type;
  std::string at;  // absolute
  std::string options;
};

// Values for files of the kernel, by name.
using KernelSettings = std::map<std::string, std::string>;

// What is set up around a workload's process.
struct Surroundings {
  std::optional<KernelSettings> cgroup;
  KernelSettings sysctl;
  std::vector<Mount> mounts;
};

// Where a command that runs for a time prints how much it did.
struct PrintedOperations {
  std::string regex;
  bool sum = false;  // of all matches, and not the last one
};

// A built-in, a command, or one benchmark of a Google Benchmark program.
struct Workload {
  std::string builtin;
  Strings command;
  std::uint64_t operations = 1;  // in one run of the command
  Strings files;                 // as written: relative to the scenario's folder
  unsigned cpus = 1;             // of a guest

  Settings parameters;  // of a built-in

  std::string benchmark;  // the program, as written
  std::string benchmark_name;

  std::optional<PrintedOperations> printed_operations;  // in place of `operations`

  Surroundings surroundings;
  std::vector<Strings> setup;
  std::vector<Strings> teardown;
  // These are for a command.
  Strings server;       // runs from before the set-up to the end
  Strings environment;  // NAME=value
  std::vector<OutputMetric> metrics;
};

// Shares are fractions throughout: 1% is 0.01.
struct Gate {
  std::optional<double> tolerance;        // unset: the clock's default
  std::map<std::string, double> metrics;  // further metrics to gate, or a default one's own tolerance
};

// Limits on overhead. Each that applies to the run's clock must hold.
struct Budget {
  std::optional<double> share;  // of the control's cost
  std::optional<double> nanoseconds;
  std::optional<double> instructions;
};

// How a cell is judged. Nothing here affects how it is measured, so nothing here makes a baseline stale.
struct Rules {
  Gate gate;  // the scenario's gate, overlaid with the tracer's own
  Budget max_overhead;
  std::optional<double> events_per_op;
  double events_tolerance = 0;  // share of the expected count by which the count may differ
  double max_lost = 0;          // share of all events, seen and lost
};

struct TracerSpec {
  std::string name;
  std::string type;
  Settings settings;
  Scope scope = Scope::workload;
  Rules rules;
  std::vector<TracerSpec> layers;        // the tracers of a stack
  std::optional<ProbeAttachment> probe;  // of the type `probe`, once its kernel is known
};

struct Scenario {
  std::string name;
  std::string description;
  std::string folder;  // absolute; relative paths start here, and commands run here
  Workload workload;
  std::vector<TracerSpec> tracers;  // the control comes first
};

}  // namespace tracegate
