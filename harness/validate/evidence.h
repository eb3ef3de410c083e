#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/validation.h"
#include "probe/trial_plan.h"

namespace tracegate {

// What a diagnosis can draw on besides the trial.
struct Circumstances {
  const Probe& probe;
  const KernelView& kernel;
  std::vector<const KernelFacts*> others;  // the run's other kernels
  bool has_own_stimulus = false;
  bool is_guest = true;
};

// A trial as it was planned and as it went.
struct Tried {
  TrialPlan plan;
  TrialOutcome outcome;
};

struct Diagnosis {
  ProbeStatus status = ProbeStatus::ok;  // ok: worth a note, and no more
  Remark remark;
  bool is_unchecked = false;  // an error only because an expectation could not be checked
};

// A sink, and what the stimulus left there.
struct Tally {
  Sink sink;
  std::size_t phase = 0;
  std::uint64_t hits = 0;
  std::uint64_t dropped = 0;  // by a histogram, or missed by a BPF program
};

std::vector<Tally> tally_hits(const Probe& probe, const Tried& tried);
// Each event once, however many sinks it has, and none that only feeds another.
std::uint64_t total_hits(const std::vector<Tally>& tallies);
// The records of the events that match, in one buffer.
std::uint64_t records_of(const Sighting& sighting, const std::string& buffer, const std::string& pattern);

// The functions, events and modules that a probe names, as far as can be told without a kernel.
struct NamesUsed {
  Strings functions;
  Strings events;  // "system/name", or a pattern
  Strings modules;
  Strings files;  // that uprobes are placed in
};
NamesUsed names_used(const Probe& probe);

// The files that must be beside the kernel for the probe to work, and that exist.
std::vector<fs::path> files_of(const Probe& probe);

// The sinks of a BPF object's programs, or of a bpftrace script's attach points.
std::vector<Sink> program_sinks(const Probe& probe);

}  // namespace tracegate
