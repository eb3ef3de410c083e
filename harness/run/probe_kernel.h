#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "kernel/modules/module_store.h"
#include "probe/diagnose/call_graph.h"
#include "probe/diagnose/evidence.h"
#include "run/kernels.h"

namespace tracegate {

// A guest has no disk. With this module, the built-in stimulus makes one.
inline constexpr const char* block_driver = "loop";

// What a trial takes along beyond its stimulus.
struct Luggage {
  Strings modules;
  std::vector<fs::path> files;
  std::vector<fs::path>
      folders;  // empty ones: a library may look for a folder before it looks for a file in it
  Strings script_variables;
};

// What makes the probes fire, and where.
struct Stimulus {
  Strings command;  // empty: the built-in one
  fs::path folder;
  Bundle files;  // all that the guest needs for it
};

// A trial that ended with no outcome.
class TrialBroke : public Error {
 public:
  TrialBroke(const std::string& problem, ProbeStatus how) : Error(problem), status(how) {}
  ProbeStatus status;
};

// One kernel of a validation, with all that its probes share. Once it is prepared, any thread may use it.
class ProbeKernel {
 public:
  ProbeKernel(const OpenKernel& kernel, const Bundle& agent, const RunSettings& settings)
      : kernel_(kernel), agent_(agent), settings_(settings) {}

  // Learns what the kernel has. If that fails, problem() says why.
  void prepare();
  const std::optional<TrialBroke>& problem() const { return problem_; }

  const KernelChoice& choice() const { return kernel_.choice(); }
  bool is_guest() const { return choice().spec.is_guest(); }
  // Null unless it is a guest of another architecture.
  Userland* foreign_userland() const {
    return kernel_.userland() && kernel_.userland()->is_foreign() ? kernel_.userland().get() : nullptr;
  }
  const KernelFacts& facts() const { return facts_.value(); }
  Environment environment() const;
  const CallGraph& call_graph();
  // Throws TrialBroke.
  Strings fetch(const std::vector<Fetch>& wanted);

  // The modules that hold what a probe names and the kernel itself lacks.
  Strings modules_for(const NamesUsed& names) const;
  // The tree to build against a guest's kernel, downloaded if need be. Nothing if there is none.
  std::optional<fs::path> headers();
  bool has_module(const std::string& name) const { return modules_ && modules_->has(name); }
  // Why a guest's modules cannot be read, or "".
  std::string modules_problem() const { return modules_ ? modules_->problem() : ""; }
  KernelView view_with(const Strings& modules) const;

  // Throws TrialBroke.
  TrialOutcome run(TrialRequest request, const Luggage& luggage, const Stimulus& stimulus);
  // The stimulus with no probe.
  struct Untraced {
    std::vector<double> costs;  // empty if they cannot be measured
    bool ends_well = false;
  };
  const Untraced& untraced(const Strings& modules, const Stimulus& stimulus);

 private:
  struct Costs {
    std::once_flag measured;
    Untraced runs;
  };

  Reply ask(const Request& request, const Bundle& files);
  void require_same_there(const fs::path& file);

  const OpenKernel& kernel_;
  const Bundle& agent_;
  const RunSettings& settings_;
  std::optional<TrialBroke> problem_;
  std::optional<KernelFacts> facts_;
  std::optional<ModuleStore> modules_;
  std::once_flag scanned_;
  std::optional<CallGraph> call_graph_;
  std::mutex turn_;  // the host takes one trial at a time

  mutable std::mutex mutex_;  // guards the two below
  Environment environment_;
  std::map<std::pair<const Stimulus*, Strings>, Costs> untraced_;
};

}  // namespace tracegate
