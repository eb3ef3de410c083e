#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "agent/workload_steps.h"
#include "base/fd.h"
#include "base/files.h"
#include "model/observation.h"
#include "model/plan.h"
#include "workload/command.h"

namespace tracegate {

// What is known of the last repetition of a workload.
struct Repetition {
  std::uint64_t operations = 1;
  // Of one operation, by a Google Benchmark's own timer, which leaves out its start-up and its set-up.
  std::optional<double> cpu_ns;
  std::optional<double> real_ns;
};

// The agent's part in a `command` or a `benchmark`: all that is not measured, and that no tracer follows.
class UserProgram {
 public:
  // Throws Unsupported if a program of the workload's package is missing.
  UserProgram(const Workload& workload, const fs::path& scratch);
  UserProgram(const UserProgram&) = delete;
  UserProgram& operator=(const UserProgram&) = delete;
  ~UserProgram() { clean_up(); }

  const CommandPlan& plan() const { return plan_; }
  // For the workload's process, from server_log_fd on.
  std::vector<int> files() const;

  void await_server(pid_t server);
  // The CPU time, since the last call, of the server's descendants that are still there.
  std::uint64_t servers_children_ns();
  void set_up();
  // Throws if a step fails, or the server has ended too early.
  void tear_down();
  // After a failure too: whatever is left of the tear-down, and then the end of the server.
  void clean_up() noexcept;

  void forget_output();
  // Call it after a run of no repetitions. That run's iterations are subtracted from here on, as its events
  // are.
  void note_empty_run();
  Repetition last_repetition() const;
  std::map<std::string, Gauge> read_metrics(Clock clock) const;

 private:
  void drop_root(const fs::path& scratch);
  void plan_benchmark();
  void plan_speed_up(std::int64_t factor);
  // Empty while it runs.
  std::string server_problem() const;
  bool server_ended(std::chrono::milliseconds patience = {}) const;

  const Workload& workload_;
  fs::path report_file_;
  CommandPlan plan_;
  Fd server_log_;
  Fd output_;
  Fd errors_;
  Fd server_;  // a pidfd
  pid_t server_pid_ = 0;
  std::map<pid_t, std::uint64_t> children_ns_;
  std::optional<WorkloadSteps> steps_;
  std::uint64_t empty_iterations_ = 0;
};

}  // namespace tracegate
