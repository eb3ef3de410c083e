#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/checkup.h"
#include "model/code_map.h"
#include "model/result.h"
#include "model/trial.h"

namespace tracegate {

// What passes between tracegate and its agent. Both come from one build, so this is no stable format.

// What kernel threads are found to do for a workload: nothing that matters, work at once, or some ticks
// later.
enum class KernelWork { none, prompt, delayed };

// One batch of a cell's samples on the wall clock. Cells take turns, so that drift affects them alike.
struct Visit {
  unsigned processes = 0;  // at most; fewer if they are slow
  std::uint32_t seed = 0;  // a guest's own random numbers start alike in every visit
  double planted = 0;      // see Cell::planted
  double known_cost = 0;   // for a visit that only explains
  bool seeks_kernel_work = false;
  KernelWork kernel_work = KernelWork::none;  // as found in earlier visits
};

struct MeasureRequest {
  Clock clock = Clock::wall;
  Workload workload;
  TracerSpec tracer;       // its rules are not sent
  bool explain = false;    // the agent samples; a guest's Target turns this off if QEMU can count instead
  bool footprint = false;  // measure the footprint metrics, and nothing else
  Visit visit;
  bool keeps_libc = false;  // for the control of a cell that has Measurement::kept_libc
  // The functions that ran in the control, sorted; not sent. With `explain`, it gives
  // Measurement::tracer_cost.
  Strings control_functions;
  bool counts_memory = false;
};

// Exactly one of the members after `variables` is set.
struct Request {
  std::string folder;  // where to work
  Strings variables;   // NAME=value: the environment of commands in a guest
  std::optional<MeasureRequest> measure;
  Strings command;
  bool examine = false;
  std::optional<TrialRequest> trial;
  std::vector<Fetch> fetch;
  std::optional<std::int64_t> time_limit_ms;  // on a live machine; a guest's clock is not ours
};

// What one process on the wall clock adds to the lists of a Measurement.
struct ProcessSample {
  Speed speed;
  Speed control_speed;
  Speed latency_speed;
  Speed control_latency_speed;
  std::uint64_t operations = 0;
  Observation observation;  // only its counters, gauges and latency
};

struct Measurement {
  std::uint64_t operations = 0;  // over which `observation` was made
  std::vector<double> cost;
  std::vector<double> control_cost;
  std::vector<double> consumer_cost;       // the part of `cost`; empty if the tracer has no reader
  std::vector<double> kernel_thread_cost;  // the part of `cost`; on the wall clock, where they can be seen
  std::vector<double> latency_p50;         // one for each latency pass, or part of one
  std::vector<double> latency_p99;
  std::vector<double> control_latency_p50;
  Histogram latency;
  Observation observation;
  Profile profile;
  std::vector<CellProgram> programs;  // of a user's BPF
  Strings warnings;
  std::vector<ProcessSample> processes;
  KernelWork kernel_work = KernelWork::none;
  bool kept_libc = false;       // a tracer had hooked the code of a built-in that would have run bare
  std::vector<Windows> rounds;  // on the instruction clock: what makes up each of `cost`
  std::optional<MemoryUse> memory;
  std::vector<DataName> line_names;  // one for each of the lines that the host passed

  // The host works these out from the QEMU plugin's counts.
  std::vector<double> user_cost;
  std::vector<double> tracer_cost;
  Strings functions_run;  // sorted
  std::optional<CpuEvents> cpu_events;
  std::vector<double> line_transfers;
  std::vector<double> ipis;
  std::vector<SharedLine> shared_lines;
};

// The agent sends its reply in parts, so that what it knew before a crash is not lost.
struct Reply {
  std::optional<Environment> environment;
  std::optional<bool> under_workload;
  bool starts_plugin = false;
  std::optional<std::uint64_t> timer_handler;  // with several CPUs: the function that each tick calls
  bool asks_for_lines = false;                 // the next payload is an array of LineBytes
  // That many raw bytes follow this part, and become the next of `fetched`.
  std::optional<std::uint64_t> attachment_size;
  Strings fetched;

  // The last part has an outcome, and one of the members below.
  std::optional<Outcome> outcome;
  std::string problem;
  bool kernel_lacks = false;  // these three are as in a Cell
  Strings kernel_reports;
  Strings boot_reports;
  std::optional<Measurement> measurement;
  std::optional<int> exit_status;
  std::vector<Capability> capabilities;
  std::optional<TrialOutcome> trial;
  std::vector<Disturbance> disturbances;  // from a relay

  // On the instruction clock this follows, for a host that waits. Then the kernel's symbols are attached: as
  // they were at boot and, if modules are loaded, as they are now.
  std::optional<CodeMap> code_map;
};

std::string request_to_json(const Request& request);
Request request_from_json(std::string_view text);

// These pass every text of the message through `change`.
using TextChange = std::function<std::string(std::string_view)>;
Request with_texts_changed(const Request& request, const TextChange& change);
ProbeAttachment with_texts_changed(const ProbeAttachment& probe, const TextChange& change);

// One line, without the newline.
std::string reply_to_json(const Reply& part);
void merge_reply_part(std::string_view text, Reply& reply);

}  // namespace tracegate
