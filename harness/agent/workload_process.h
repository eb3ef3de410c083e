#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/fd.h"
#include "base/files.h"
#include "model/plan.h"
#include "sys/process.h"
#include "workload/orders.h"

namespace tracegate {

// A tracegate-workload process. If it fails, the call throws with the end of its output.
class WorkloadProcess {
 public:
  // Returns once the process waits for set_up(), which is the moment to attach a tracer.
  // `wrapper` is the command of a tool that is to start it.
  explicit WorkloadProcess(const Workload& workload, const Strings& wrapper = {});

  pid_t pid() const { return wrapped_pid_.value_or(process_.pid()); }
  pid_t wrapper_pid() const { return process_.pid(); }
  // Lets the process end, and waits for the tool. Throws if that has failed.
  void end_wrapper();
  // Built-ins are pinned, so that `pipe` does not depend on where the scheduler puts its two ends.
  std::optional<int> cpu() const { return cpu_; }

  void set_up();
  BlockTimes run(std::uint64_t repetitions);
  std::vector<std::uint64_t> time_each(std::uint64_t repetitions);

 private:
  Launch launch(const Workload& workload) const;
  void await_wrapped();
  void ask(const Order& order, void* answer, std::size_t size);
  void await(void* answer, std::size_t size);
  void read_output();
  std::string last_output();

  TempFolder scratch_;
  FdPair orders_;
  FdPair output_;
  Process process_;
  Tail output_tail_;
  std::optional<int> cpu_;
  std::optional<pid_t> wrapped_pid_;
};

}  // namespace tracegate
