#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/cpu_events.h"
#include "model/judgement.h"
#include "model/observation.h"
#include "model/plan.h"
#include "model/profile.h"
#include "model/resources.h"
#include "model/wall.h"

namespace tracegate {

// Names of metrics. A counter's is `counter_prefix` and the event's name.
namespace metric {
inline constexpr const char* cost = "cost";
inline constexpr const char* overhead = "overhead";
inline constexpr const char* slowdown = "slowdown";
inline constexpr const char* consumer_cost = "consumer_cost";
inline constexpr const char* kernel_cost = "kernel_cost";
inline constexpr const char* user_cost = "user_cost";
inline constexpr const char* kernel_thread_cost = "kernel_thread_cost";
inline constexpr const char* tracer_cost = "tracer_cost";
// In a stack, each tracer's name follows, after a dot.
inline constexpr const char* events_per_op = "events_per_op";
inline constexpr const char* latency_overhead = "latency_overhead";
inline constexpr const char* latency_slowdown = "latency_slowdown";
inline constexpr const char* latency_p50 = "latency_p50";
inline constexpr const char* latency_p99 = "latency_p99";
inline constexpr const char* function_latency_p50 = "function_latency_p50";
inline constexpr const char* function_latency_p99 = "function_latency_p99";
inline constexpr const char* function_latency_untraced = "function_latency_untraced";
inline constexpr const char* function_latency_inflation = "function_latency_inflation";
inline constexpr const char* attach_time = "attach_time";
inline constexpr const char* detach_time = "detach_time";
inline constexpr const char* kernel_memory = "kernel_memory";
inline constexpr const char* bystander_overhead = "bystander_overhead";
inline constexpr const char* verified_instructions = "verified_instructions";
inline constexpr const char* counter_prefix = "counter.";
inline constexpr const char* cycles = "cycles";
inline constexpr const char* cycles_overhead = "cycles_overhead";
inline constexpr const char* tracer_cycles = "tracer_cycles";
inline constexpr const char* estimated_time = "estimated_time";
inline constexpr const char* estimated_time_overhead = "estimated_time_overhead";
inline constexpr const char* line_transfers = "line_transfers";
inline constexpr const char* ipis = "ipis";
inline constexpr const char* memory_allocated = "memory_allocated";
inline constexpr const char* memory_retained = "memory_retained";
}  // namespace metric

// Only a guest on the instruction clock counts these. A scenario may have its own by one of their names.
inline const Strings resource_metrics{metric::line_transfers, metric::ipis, metric::memory_allocated,
                                      metric::memory_retained};

inline constexpr const char* cycles_unit = "estimated-cycles/op";
inline constexpr const char* estimated_time_unit = "estimated-ns/op";

// Whether it names a metric that comes of pricing events. A cell without events may have its own by that
// name.
bool is_estimate(std::string_view name);

// Three metrics in one unit, which are gated alike.
struct CostNames {
  const char* cost;
  const char* overhead;
  const char* tracer_cost;
};
inline constexpr CostNames counted_names{metric::cost, metric::overhead, metric::tracer_cost};
inline constexpr CostNames cycle_names{metric::cycles, metric::cycles_overhead, metric::tracer_cycles};

// Where a measurement was made.
struct Environment {
  std::string release;
  std::string command_line;
  std::string commit;                   // of a kernel that `kernel build` made: 0123456789ab ("its subject")
  std::string image_hash;               // guests only
  std::string config_hash;              // of the kernel's config; empty if that is not known
  std::string accelerator;              // "tcg" or "kvm" in a guest, else empty
  std::string architecture = "x86_64";  // as `uname -m` has it
  std::string cpu_model;                // a guest's is QEMU's -cpu value
  std::string guest_cpu;                // as a guest saw it: VENDOR-FAMILY-MODEL-STEPPING, and then its flags
  Strings mitigations;                  // those that were on, as in "spectre_v2: Retpolines"
  unsigned cpu_count = 0;
  std::string qemu;  // version; guests only
  std::string compiler;
  std::string libc;
  unsigned method = 0;  // version of the measuring method

  bool is_guest() const { return !accelerator.empty(); }
  bool operator==(const Environment&) const = default;
};

// The options that a kernel was built with: {"CONFIG_HZ": "250"}.
using KernelConfig = std::map<std::string, std::string>;

struct KernelRun {
  std::string label;
  std::string spec;
  Clock clock = Clock::wall;
  bool is_reference = false;  // the --against kernel
  Environment environment;    // mostly empty if the kernel did not boot
  KernelConfig config;        // empty if it is not known
  std::vector<Disturbance> warnings;
  Strings
      changes;  // among many kernels: how its build differs from the one before, in what bears on all code

  // Wall time that was measured under emulation says nothing of real hardware.
  bool has_emulated_time() const { return clock == Clock::wall && environment.accelerator == "tcg"; }
};

// The standard error of a mean over rounds.
struct Noise {
  double error = 0;
  double degrees = 1;  // of freedom
};

// A figure with its interval. Units: instructions/op, ns/op, ns, virtual-ns, events/op, x.
struct Metric {
  double value = 0;
  double low = 0;
  double high = 0;
  std::string unit;
  bool higher_is_better = false;

  std::optional<Estimate> estimate;  // on the wall clock
  std::optional<Noise> noise;        // on the instruction clock, if there were several rounds
};
using Metrics = std::map<std::string, Metric>;

// Null if there is no such metric.
const Metric* find_metric(const Metrics& metrics, const std::string& name);

// Whether `overhead` was taken from `tracer_cost`, as the workload's noise hid the difference of two costs.
bool is_overhead_by_function(const Metrics& metrics);

struct Events {
  std::uint64_t seen = 0;
  std::optional<std::uint64_t> expected;
  std::uint64_t lost = 0;
  bool lost_is_unknown = false;  // no loss was reported, but this kernel does not report every kind
};

// One tracer of a stack.
struct Layer {
  std::string tracer;
  Rules rules;
  Events events;
};

// How measuring ended.
enum class Outcome {
  measured,
  unsupported,
  error,    // a boot, the tracer's start, the workload or the harness failed
  crashed,  // an oops, panic or hang under the workload
};

// Raw figures, one for each round, in the unit of `cost`.
struct Samples {
  std::vector<double> cost;
  std::vector<double> control_cost;  // of the cell's own control, if it has one; on the wall clock in pairs
  Histogram latency;                 // of single operations
  Histogram function_latency;
  // Wall clock: during each of `cost` and `control_cost`.
  std::vector<Speed> speed;
  std::vector<Speed> control_speed;
};

struct FunctionCalls {
  std::string function;
  std::uint64_t calls = 0;
  double latency_mean = 0;
  double latency_p50 = 0;
  double latency_p99 = 0;
};

// What was measured, as settings in text form: {"tracer.function": "vfs_read"}.
using Setup = std::map<std::string, std::string>;
// Hashes of the user's programs and BPF objects, by the path that the scenario gave.
using Contents = std::map<std::string, std::string>;

// One kernel, scenario and tracer: what was planned, and what was measured. Judging reads these, and
// replaces `judgement` whole.
struct Cell {
  std::string kernel;  // label
  std::string scenario;
  std::string tracer;
  Setup setup;
  Contents contents;
  Rules rules;

  Outcome outcome = Outcome::error;
  std::string problem;        // unless measured: the cause on the first line, then any console or log lines
  bool kernel_lacks = false;  // unsupported by the kernel itself, and not for want of a tool or privilege
  Strings kernel_reports;     // each WARN, BUG or sanitizer report that the kernel logged meanwhile
  Strings boot_reports;       // of a guest's control: those logged during boot
  std::uint64_t operations = 0;
  Events events;
  Metrics metrics;  // a traced cell lacks overhead and slowdown if its control was not measured
  Samples samples;
  std::vector<Counter> counters;
  std::vector<FunctionCalls> functions;  // most called first
  std::vector<Layer> layers;
  std::vector<CellProgram> programs;     // of a user's BPF
  std::string trace;                     // what the tracer recorded of its worst case
  Profile recorded;                      // a profiler's own samples, as shares in percent
  Profile profile;                       // empty unless the cell was explained
  std::optional<CpuEvents> cpu_events;   // where the QEMU plugin has counted them
  std::optional<double> cpu_share;       // of one CPU: the overhead at the result's rate
  std::vector<SharedLine> shared_lines;  // the hottest first
  std::optional<MemoryUse> memory;
  Strings warnings;
  std::optional<Speed> speed;     // wall clock: the mean, at which the metrics hold
  std::optional<double> planted;  // the share of extra work that was added, to try the gate

  Judgement judgement;

  bool is_control() const { return tracer == control_tracer; }
  bool is_builtin() const { return setup.contains("workload.builtin"); }
  // Whether the scenario reads this metric from its command's output.
  bool declares(const std::string& metric) const { return setup.contains("workload.metrics." + metric); }
  // On the instruction clock: whether it was compared with another program than the scenario's control.
  bool has_own_control() const { return !speed && !samples.control_cost.empty(); }
  // Unique in a result, since no name holds a slash.
  std::string path() const { return kernel + "/" + scenario + "/" + tracer; }
};

}  // namespace tracegate
