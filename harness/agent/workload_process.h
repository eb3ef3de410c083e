#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/user_program.h"
#include "base/fd.h"
#include "base/files.h"
#include "model/plan.h"
#include "sys/process.h"
#include "tracefs/undo/undo.h"
#include "workload/orders.h"

namespace tracegate {

// A tracegate-workload process. If it fails, the call throws with the end of its output.
class WorkloadProcess {
 public:
  // Returns once the process waits for set_up(), which is the moment to attach a tracer.
  // `wrapper` is the command of a tool that is to start it.
  explicit WorkloadProcess(const Workload& workload, const Strings& wrapper = {});
  WorkloadProcess(const WorkloadProcess&) = delete;
  WorkloadProcess& operator=(const WorkloadProcess&) = delete;
  ~WorkloadProcess();

  pid_t pid() const { return wrapped_pid_.value_or(process_.pid()); }
  pid_t wrapper_pid() const { return process_.pid(); }
  // Lets the process end, and waits for the tool. Throws if that has failed.
  void end_wrapper();
  // Built-ins are pinned, so that `pipe` does not depend on where the scheduler puts its two ends. Nothing if
  // the workload may use several.
  std::optional<int> cpu() const { return cpu_; }

  // A command's repetition is one run, which holds any number of operations.
  std::uint64_t repetitions_per_round() const;

  // `keeps_libc` keeps a built-in from going on in tracegate-bare.
  void set_up(bool keeps_libc);
  BlockTimes run(std::uint64_t repetitions);
  std::vector<std::uint64_t> time_each(std::uint64_t repetitions);
  // These two read the last run's output, so they belong outside of what is measured.
  Repetition last_repetition() const;
  std::map<std::string, Gauge> last_metrics(Clock clock) const;
  std::uint64_t servers_children_ns();
  void tear_down();

 private:
  Launch launch();
  void confine();
  void await_wrapped();
  void ask(const Order& order, void* answer, std::size_t size);
  void await(void* answer, std::size_t size);
  void read_output();
  std::string last_output();

  const Workload& workload_;
  Undo tracefs_undo_;
  TempFolder scratch_;
  std::optional<UserProgram> program_;  // unless it is a built-in
  std::optional<WorkloadSteps> builtin_steps_;
  FdPair orders_;
  FdPair output_;
  Process process_;
  Tail output_tail_;
  std::optional<int> cpu_;
  std::optional<pid_t> wrapped_pid_;
};

}  // namespace tracegate
