#pragma once

#include <vector>

#include "probe/diagnose/evidence.h"

namespace tracegate {

// What a hit costs, from runs of the stimulus with and without the probe. Nothing if the stimulus itself
// varies too much for so few hits.
std::optional<Metric> price_of_a_hit(std::vector<double> traced, std::vector<double> untraced,
                                     std::uint64_t hits, Clock clock);

// Fills in hits, losses, parts and samples, and returns all that the trial shows to be wrong, silence aside.
std::vector<Diagnosis> read_trial(const Trial& trial, const std::vector<Tally>& tallies,
                                  const Circumstances& circumstances, ProbeReport& report);

std::optional<Diagnosis> check_budget(const ProbeReport& report, const Expectations& expect, Clock clock);

// The gravest diagnosis gives the status; the others and the probe's warnings become notes.
void conclude(const Probe& probe, std::vector<Diagnosis> diagnoses, const std::string& release,
              ProbeReport& report);

}  // namespace tracegate
