#pragma once

// Each mechanism of tracing, behind one interface.
//
// A tracer that failed to attach, dropped events or took its error path looks cheap, so none has a cost
// without a count: each tells what it saw and what it lost. It must cost what it would in production, so
// bookkeeping that only counting needs waits for a pass of its own. And it may run on a machine that others
// use, so it works under names of its own, and its destructor takes back every change.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "model/observation.h"
#include "model/plan.h"
#include "sys/kernel_symbols.h"
#include "tracer/bpf/buffers.h"

namespace tracegate {

// A tool that has started the workload's process, by the words that TracerType::wrap gave.
struct Wrapper {
  pid_t pid = 0;
  pid_t workload = 0;
  fs::path folder;  // the one that `wrap` was given
  // Lets the workload's process end, and waits for the tool, which stays a zombie. Throws if it failed.
  std::function<void()> end;
};

// What a tracer is attached to.
struct Attachment {
  const Settings& settings;
  // The root of the process tree to watch, which has no children yet. Unset: the whole system.
  std::optional<pid_t> pid;
  std::optional<int> cpu;  // to which the workload is pinned
  KernelSymbols& symbols;
  Strings& warnings;
  bool in_guest = false;
  fs::path program;  // in which the operations run: tracegate-workload, or the user's
  const Wrapper* wrapper = nullptr;
  std::optional<ProbeAttachment> probe;
};

// A tracer that exists is attached and costs what it would in production; its destructor detaches it.
class Tracer {
 public:
  virtual ~Tracer() = default;

  // stop() tells what was seen since start(). Neither is part of the cost.
  virtual void start() = 0;
  virtual Observation stop() = 0;

  // True where counting needs bookkeeping that production would not pay for. Events are then counted in a
  // pass of their own, after enable_counting(), and no cost is measured from then on.
  virtual bool counts_in_own_pass() const { return false; }
  virtual void enable_counting() {}

  // The most operations that a round of a built-in may have, for a tracer that makes each very slow.
  virtual std::uint64_t longest_round() const { return std::numeric_limits<std::uint64_t>::max(); }

  // All the CPU time so far of the processes that read the events, as they would in production. Unset if
  // there are none. It still answers after shut_down().
  virtual std::optional<std::uint64_t> consumer_cpu_ns() const { return std::nullopt; }
  // Returns once those readers have caught up. This is part of the cost.
  virtual void drain() {}

  // Buffers that nothing reads, and that the agent has to keep from filling up. That is no part of the cost.
  // start() and stop() drain them too.
  virtual BpfBuffers unread_buffers() const { return {}; }

  // The largest share of one of its readers' buffers that the work fills. Unset, and the work is not done, if
  // that is not known.
  virtual std::optional<double> share_of_buffers(const std::function<void()>& /*work*/) {
    return std::nullopt;
  }

  // Those of a user's BPF.
  virtual std::vector<CellProgram> programs() const { return {}; }

  // True for a tool that tells what it saw only when it ends. The stop() that follows shut_down() then has
  // all since it was attached, and earlier ones have nothing. Shutting down is part of the cost.
  virtual bool counts_at_end() const { return false; }
  virtual void shut_down() {}
};

// What a tracer runs, and so needs in a guest. Only its own cells get these.
struct Tools {
  std::vector<Strings> commands;
  Strings files;
  Strings spare_files;  // carried if they exist
  // Debian's, by program. A program that is missing makes only its own cell unsupported.
  std::map<std::string, std::string> packages;
  bool needs_settings = false;  // the usual ones in /etc
};

struct TracerType {
  TracerSchema schema;
  // These two throw Unsupported if the kernel lacks the mechanism, or does not let us use it.
  std::unique_ptr<Tracer> (*attach)(const Attachment&);
  // Changes nothing. Returns a remark on what is available.
  std::string (*examine)();
  // Files that it needs besides those that its keys name. A fault in the latter is an InputError.
  Strings (*more_files)(const Settings&, const fs::path& folder) = nullptr;
  std::function<Tools(const Settings&, const fs::path& folder)> tools = nullptr;
  // The words to put before the workload's command, if any. `folder` is empty, and outlives the tracer.
  std::function<Strings(const Settings&, Scope, const fs::path& program, const fs::path& folder)> wrap =
      nullptr;
};

// The type whose file the host has to plan for each kernel.
inline constexpr const char* probe_tracer = "probe";

std::span<const TracerType> tracer_types();
// Throws if there is none of that name.
const TracerType& find_tracer_type(std::string_view type);

TracerType perf_stat_type();
TracerType perf_record_type();
TracerType stack_type();
TracerType function_graph_type();
TracerType kprobe_hist_type();
TracerType ebpf_type();
TracerType probe_type();
TracerType tracepoint_type();
TracerType kprobe_type();
TracerType uprobe_type();
TracerType hist_type();
TracerType trace_marker_type();
TracerType ftrace_type();

// Shared by the tracers.

template <typename Concrete>
std::unique_ptr<Tracer> attach_as(const Attachment& attachment) {
  return std::make_unique<Concrete>(attachment);
}

// Throws Unsupported in a container, where the kernel's filters would not know the workload by our pid for
// it.
pid_t kernel_pid(pid_t pid);

// "the kernel has no tracepoint 'x'", with the likeliest of `known` if there is one.
std::string describe_missing_tracepoint(const std::string& name, const Strings& known);
std::string describe_refused_kprobe(const std::string& function);
// TracerSchema::reports of a tracer that times functions.
bool reports_function_latency(const Settings& settings, std::string_view metric);
// Whether it is `prefix` and then an event that the key `events` names or matches.
bool is_metric_of_events(const Settings& settings, std::string_view prefix, std::string_view metric);
// Anything else could be read by tracefs as a command or a further argument.
bool is_function_name(std::string_view name, bool allow_globs);
// Key::kernel_function of a key whose values are names or globs.
std::string plain_function_name(std::string_view value);

}  // namespace tracegate
