#pragma once

// The tracers behind the type `ftrace`. Each is attached only once the kernel is known to have it.

#include "tracer/ftrace/trace_buffer.h"

namespace tracegate {

std::unique_ptr<Tracer> attach_function_tracer(const Attachment& attachment);
// blk, branch and mmiotrace.
std::unique_ptr<Tracer> attach_plain_tracer(const Attachment& attachment);
// Those that keep the trace of the longest wakeup, or of the longest time with interrupts or preemption off.
std::unique_ptr<Tracer> attach_latency_tracer(const Attachment& attachment);
// hwlat, osnoise and timerlat, which sample with threads of their own.
std::unique_ptr<Tracer> attach_noise_tracer(const Attachment& attachment);
std::unique_ptr<Tracer> attach_function_profiler(const Attachment& attachment);
std::unique_ptr<Tracer> attach_stack_tracer(const Attachment& attachment);

// The gauges of tracers that watch for a worst case.
namespace peak {
inline constexpr const char* latency = "max_latency";
// A figure that tells of the emulator, and so cannot be gated.
inline constexpr const char* emulated_latency = "emulated_max_latency";
inline constexpr const char* stack = "max_stack";
}  // namespace peak

inline constexpr const char* calls_prefix = "calls.";
inline constexpr const char* time_prefix = "time.";

// How long a thread of hwlat or osnoise spins in each period, and how often timerlat's timer fires.
struct SamplingTimes {
  std::int64_t period_us = 0;
  std::int64_t runtime_us = 0;
};
SamplingTimes sampling_times(const Settings& settings);

// Applies `functions` and `notrace`. Returns those of the first that are no globs, by the name that ftrace
// knows.
std::map<std::string, std::string> filter_functions(const Tracefs& buffer, const Attachment& attachment,
                                                    Undo& undo);

// Of the header of a latency trace: "# latency: 15 us, #4/9, CPU#0".
struct TraceLength {
  std::uint64_t kept = 0;
  std::uint64_t written = 0;
};
TraceLength length_of_latency_trace(std::string_view trace);

struct ProfiledFunction {
  std::uint64_t calls = 0;
  double time_ns = 0;
};
// Adds one CPU's file of trace_stat/ to `functions`.
void add_function_profile(std::string_view text, std::map<std::string, ProfiledFunction>& functions);

}  // namespace tracegate
