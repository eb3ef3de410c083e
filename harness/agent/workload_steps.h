#pragma once

#include "base/fd.h"
#include "model/plan.h"
#include "sys/process.h"

namespace tracegate {

// `tracegate-agent --as-invoker COMMAND ...` gives up root, and runs the command.
inline constexpr std::string_view as_invoker_option = "--as-invoker";

// The user's commands before and after a workload. They are not measured, and no tracer follows them.
class WorkloadSteps {
 public:
  WorkloadSteps(const Workload& workload, Strings environment, bool as_invoker)
      : workload_(workload), environment_(std::move(environment)), as_invoker_(as_invoker) {}
  WorkloadSteps(const WorkloadSteps&) = delete;
  WorkloadSteps& operator=(const WorkloadSteps&) = delete;
  ~WorkloadSteps() { clean_up(); }

  // Throws if it fails; `kind` names it then. `server_log` is watched for a flood meanwhile.
  void run(const char* kind, const Strings& command, int server_log = -1) const;
  void set_up(int server_log = -1);
  bool owe_teardown() const { return owe_teardown_; }
  // Runs every step that is owed. Returns the first failure, or "".
  std::string tear_down(int server_log = -1);
  // The same after a failure, or Ctrl-C.
  void clean_up() noexcept;

 private:
  Launch launch_of(const Strings& command) const;

  const Workload& workload_;
  Strings environment_;
  bool as_invoker_;
  bool owe_teardown_ = false;
};

// Takes the output of any number of processes.
Fd output_file();
std::string with_last_lines(const std::string& cause, std::string_view output);

}  // namespace tracegate
