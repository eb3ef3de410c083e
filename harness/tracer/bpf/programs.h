#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "model/trial.h"
#include "tracer/bpf/buffers.h"

namespace tracegate {

// BPF programs that are attached for as long as this exists.
class BpfPrograms {
 public:
  virtual ~BpfPrograms() = default;

  // Since they were loaded. Runs are counted only while BPF statistics are on.
  virtual std::vector<ProgramRuns> totals() const = 0;
  // None if they have a reader of their own.
  virtual BpfBuffers buffers() const { return {}; }
  // Ends the program that holds them, if there is one, and returns what it printed.
  virtual std::string finish() { return ""; }
};

// Why the kernel, libbpf or bpftrace would not have them: one refusal for each program at fault.
class BpfRefused : public Error {
 public:
  explicit BpfRefused(std::vector<Refusal> reasons);
  std::vector<Refusal> refusals;
};

// These throw BpfRefused.
std::unique_ptr<BpfPrograms> attach_object(const std::string& path, RingSize rings);
std::unique_ptr<BpfPrograms> attach_bpftrace(const std::string& script);
// Whichever of the two the request has.
std::unique_ptr<BpfPrograms> attach_programs(const TrialRequest& request, RingSize rings);

// The names and sections of an object's programs. This only reads the file.
std::vector<ProgramRuns> list_programs(const std::string& path);

// What was added to the totals between two readings.
std::vector<ProgramRuns> runs_between(const std::vector<ProgramRuns>& before, std::vector<ProgramRuns> after);

// A user's BPF programs as a tracer runs them: first as they are, for their cost, and then with the
// bookkeeping that counts their runs and their losses.
class PricedPrograms {
 public:
  using Attach = std::function<std::unique_ptr<BpfPrograms>(RingSize)>;
  explicit PricedPrograms(Attach attach);

  std::vector<ProgramRuns> totals() const { return programs_->totals(); }
  BpfBuffers buffers() const { return programs_->buffers(); }

  // stop() fills in `programs` and `overflow`, for the time since start().
  void start();
  void stop(Recording& recording);
  void enable_counting();

 private:
  Attach attach_;
  std::unique_ptr<BpfPrograms> programs_;
  std::vector<ProgramRuns> at_start_;
  Fd statistics_;
  bool is_counting_ = false;
  bool lost_while_priced_ = false;
};

}  // namespace tracegate
