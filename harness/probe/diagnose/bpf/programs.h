#pragma once

// The BPF side of a trial, program by program.

#include "probe/diagnose/evidence.h"

namespace tracegate {

// The places that an object or a script names, before any kernel has been asked.
std::vector<Sink> declared_sinks(const Probe& probe);
// `place` is a libbpf section.
// A system call has a function only once the architecture is known.
Sink sink_of_section(const std::string& place, const Architecture* architecture = nullptr);
Sink sink_of_place(const BpfPlace& place, const KernelFacts& kernel);

// One for each program of the trial, under a name of its own.
std::vector<Tally> tally_programs(const Trial& trial, const Circumstances& circumstances);

// Adds the programs to `report` as its parts, and their losses to its own. Returns what is wrong with them,
// silence aside.
std::vector<Diagnosis> review_programs(const Trial& trial, const std::vector<Tally>& tallies,
                                       const Circumstances& circumstances, ProbeReport& report);

// From a trial whose programs were not instrumented.
void add_program_costs(const TrialOutcome& plain, const Trial& trial, ProbeReport& report);

// In printed_fields.cpp: the values in what bpf_printk, bpftrace or an agent has printed.
void add_printed_fields(Recording& recording);

}  // namespace tracegate
