#pragma once

// The agent runs beside the kernel under test and answers one request. It measures, and knows nothing of
// baselines, users' files or what a figure means.
//
// Whatever it does is itself work in that kernel, and a tracer sees it. So both clocks run empty rounds too,
// and take off what those cost and count. In a guest each of its instructions is emulated, so it links
// little, and reads no more of /proc and /sys than it must.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "agent/buffer_drainer.h"
#include "agent/host_link.h"
#include "agent/workload_process.h"
#include "model/messages.h"
#include "tracer/tracer.h"

namespace tracegate {

// What the processes of one cell share.
struct Bench {
  const MeasureRequest& request;
  HostLink& link;
  KernelSymbols symbols;
  Measurement measurement;

  bool has_tracer() const { return request.tracer.type != control_tracer; }
};

// A fresh workload process under the cell's tracer, or under none.
class MeasuredProcess {
 public:
  MeasuredProcess(Bench& bench, bool traced);

  // A command's repetition is one run, which holds any number of operations.
  std::uint64_t repetitions_per_round() const { return repetitions_per_round_; }
  double operations_per_round() const;
  // Reads the last run's output.
  std::uint64_t operations_per_repetition() const { return workload_.last_repetition().operations; }
  // Of one operation in the last round, if the workload times itself.
  std::optional<double> own_cost() const { return last_.cpu_ns; }

  // Returns once the tracer's readers have caught up too.
  BlockTimes run(std::uint64_t repetitions);
  // A part of a round, after which the readers need not have caught up.
  BlockTimes run_part(std::uint64_t repetitions);
  void drain();
  // Lets other processes run for a moment, with no idle time.
  void yield() { workload_.run(0); }
  // The CPU time of the tracer's readers so far; unset if there are none.
  std::optional<double> consumer_ns() const;
  // That of the agent's thread which drains a BPF object's buffers.
  double draining_ns() const { return drainer_.cpu_ns(); }
  std::uint64_t servers_children_ns() { return workload_.servers_children_ns(); }
  pid_t workload_pid() const { return workload_.pid(); }
  std::optional<int> workload_cpu() const { return workload_.cpu(); }
  void warm_up();
  // Makes each round do this share more work.
  void lengthen_rounds(double share);

  // The time that attaching took. For a tool that starts the workload, it includes that start.
  double attach_ns() const { return attach_ns_; }
  void detach();

  // Calls `block` with a number of repetitions while the tracer counts: first with none, so that the
  // harness's own events can be discounted, and then for one round.
  using Block = std::function<void(std::uint64_t repetitions)>;
  void rehearse(const Block& block);
  void measure_round(const Block& block);
  // After a round that measure_round() did not run: reads the last run's output, and returns the round's
  // operations.
  std::uint64_t finish_round();

  // A tracer that counts at its end takes two processes, which do the same except that the first has empty
  // rounds. What the second sees and costs beyond the first is that of the operations.
  bool counts_at_end() const { return tracer_ && tracer_->counts_at_end(); }
  void shut_down() { tracer_->shut_down(); }
  Observation observe(const std::function<void()>& work);
  void record_difference(Observation full, Observation empty, std::uint64_t operations);

  // Times operations one by one, apart from the cost. A single thread's pass gives several medians, so that
  // their spread shows.
  void measure_latency();
  // The two halves of measure_latency().
  std::vector<std::uint64_t> time_each(std::uint64_t repetitions);
  void record_latency(const std::vector<std::uint64_t>& durations, std::size_t medians = 1);
  // Instead of a pass of its own, for a command whose last round was one run.
  void record_latency_of_round();
  // Estimates where the cost goes, in a pass of its own. The cost must be known by now.
  void sample_stacks();
  // For a tracer that could not count during the rounds. This comes last.
  void count_if_needed(unsigned rounds);
  bool counts_in_own_pass() const { return tracer_ && tracer_->counts_in_own_pass(); }
  void enable_counting();
  void tear_down() { workload_.tear_down(); }
  // After shut_down(). A tool that started the workload has taken its server along, which is no failure.
  void tear_down_session() {
    if (!wrapper_ || bench_.request.workload.server.empty()) tear_down();
  }

 private:
  std::uint64_t short_pass() const;
  void record(Observation observation, std::uint64_t operations);

  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double attach_ns_ = 0;
  Bench& bench_;
  bool is_subject_;  // and not the control that is paired with it
  std::uint64_t repetitions_per_round_ = 1;
  Repetition last_;
  std::optional<TempFolder> wrapper_folder_;
  WorkloadProcess workload_;
  std::optional<Wrapper> wrapper_;
  std::unique_ptr<Tracer> tracer_;
  BufferDrainer drainer_;
  BlockTimes last_times_;
  Observation harness_events_;
  bool is_counting_ = false;
};

// For a tracer that counts both in a pass of its own and at its end: two further processes.
void count_in_own_processes(Bench& bench);

// Each fills in bench.measurement. The first calls `done` while its tracer is still attached: the guest is
// thrown away afterwards, and detaching can take seconds under emulation.
void measure_instructions(Bench& bench, const std::function<void()>& done);
void measure_wall_time(Bench& bench);
// Fills the measurement's gauges with the footprint of the cell's tracer, and nothing else.
void measure_footprint(Bench& bench);

}  // namespace tracegate
