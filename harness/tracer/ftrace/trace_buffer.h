#pragma once

// What the tracers that record into a ring buffer of tracefs share.

#include "tracefs/ring_buffer.h"
#include "tracefs/tracefs.h"
#include "tracer/tracer.h"

namespace tracegate {

// A part of tracefs that a kernel can be built without.
struct TracefsFeature {
  const char* file;  // whose presence shows it
  const char* name;
  const char* option;

  void require_in(const Tracefs& tracefs) const { tracefs.require(file, name, option); }
};

namespace feature {
inline constexpr TracefsFeature events{"set_event", "trace events", "CONFIG_EVENT_TRACING"};
inline constexpr TracefsFeature kprobes{"kprobe_events", "kprobe events", "CONFIG_KPROBE_EVENTS"};
inline constexpr TracefsFeature uprobes{"uprobe_events", "uprobe events", "CONFIG_UPROBE_EVENTS"};
inline constexpr TracefsFeature synthetic{"synthetic_events", "synthetic events", "CONFIG_SYNTH_EVENTS"};
inline constexpr TracefsFeature hist{"events/sched/sched_switch/hist", "hist triggers",
                                     "CONFIG_HIST_TRIGGERS"};
inline constexpr TracefsFeature snapshots{"snapshot", "snapshots", "CONFIG_TRACER_SNAPSHOT"};
}  // namespace feature

// The top level. Throws KernelLacks for the first feature that is missing.
Tracefs tracefs_with(std::initializer_list<TracefsFeature> features);

// `keys`, and those that TraceBuffer reads: buffer_kb, trace_clock and options.
std::vector<Key> with_buffer_keys(std::vector<Key> keys);
std::optional<SettingProblem> check_buffer_keys(const Settings& settings);

// An instance or the top level, set up as the scenario asks. It records only between start() and stop().
class TraceBuffer {
 public:
  // Nothing reads the buffer while the workload runs, so without `usual_kb` it gets room for a long round.
  TraceBuffer(Tracefs files, const Attachment& attachment, Undo& undo,
              std::optional<std::int64_t> usual_kb = std::nullopt);

  const Tracefs& files() const { return files_; }

  void start() const { files_.write("tracing_on", "1"); }
  void stop() const { files_.write("tracing_on", "0"); }
  // The first few records, as the kernel prints them.
  std::string first_lines() const;
  // Consumes the records. Returns how many were lost since the last call.
  std::uint64_t drain(const RecordVisitor& on_record);
  // Throws away the records and the count of lost ones.
  void clear();

 private:
  Tracefs files_;
  std::uint64_t lost_before_ = 0;
};

bool has_tracer(const Tracefs& tracefs, std::string_view tracer);
// Each refusal of the next four says who is in the way, as far as the kernel knows.
// Throws if someone else has put something in that file.
void require_unused(const Tracefs& tracefs, const char* file);
// Throws if one of them runs in any buffer. With a `setting` that all buffers share, our own do not count.
void require_not_running(const Strings& tracers, std::string_view setting = "");
// For what uses the top level's filters, but not its buffer.
void require_unused_function_filters(const Tracefs& top);
// The top level, unless someone else is tracing there or has left events in it.
Tracefs unused_top_level(const Tracefs& top);
// A new instance if the kernel can run the tracer in one, else the top level.
Tracefs buffer_for_tracer(const Tracefs& top, std::string_view tracer, Undo& undo);

// Limit a buffer to a process and its later children, if one is given. The first is for our own instances.
void watch_events_of(std::optional<pid_t> pid, const Tracefs& instance);
void watch_functions_of(std::optional<pid_t> pid, const Tracefs& buffer, Undo& undo);

// Fills a list such as set_ftrace_filter. Returns the patterns, with each function by the name that ftrace
// knows. One that matches nothing is an Error, as the kernel would then trace every function.
Strings list_functions(const Tracefs& tracefs, const char* file, Strings patterns, KernelSymbols& symbols,
                       Undo& undo);
std::optional<SettingProblem> check_function_list(const Settings& settings, const char* key);

// Letters, digits and '_', with no digit first.
bool is_identifier(std::string_view word);
// A long trace without its middle.
std::string shortened_trace(std::string_view trace);
// The last records of a trace, without the header.
std::string end_of_trace(std::string_view trace);
Gauge per_operation(std::uint64_t count, std::string unit);
// The kernel counts lost records. This scales them to events, at the rate of the `records` that were kept.
void estimate_lost_events(Observation& observation, std::uint64_t records);

}  // namespace tracegate
