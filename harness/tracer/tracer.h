#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "model/observation.h"
#include "model/plan.h"
#include "sys/kernel_symbols.h"

namespace tracegate {

// What a tracer is attached to.
struct Attachment {
  const Settings& settings;
  // The root of the process tree to watch, which has no children yet. Unset: the whole system.
  std::optional<pid_t> pid;
  std::optional<int> cpu;  // to which the workload is pinned
  KernelSymbols& symbols;
  Strings& warnings;
  bool in_guest = false;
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
};

struct TracerType {
  TracerSchema schema;
  // These two throw Unsupported if the kernel lacks the mechanism, or does not let us use it.
  std::unique_ptr<Tracer> (*attach)(const Attachment&);
  // Changes nothing. Returns a remark on what is available.
  std::string (*examine)();
  // Files that it needs besides those that its keys name. A fault in the latter is an InputError.
  Strings (*more_files)(const Settings&, const fs::path& folder) = nullptr;
};

std::span<const TracerType> tracer_types();
// Throws if there is none of that name.
const TracerType& find_tracer_type(std::string_view type);

TracerType perf_stat_type();
TracerType function_graph_type();
TracerType kprobe_hist_type();
TracerType ebpf_type();
TracerType probe_type();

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
bool is_function_latency(std::string_view metric);
// Anything else could be read by tracefs as a command or a further argument.
bool is_function_name(std::string_view name, bool allow_globs);

}  // namespace tracegate
