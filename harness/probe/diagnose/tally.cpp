#include "probe/diagnose/evidence.h"

namespace tracegate {
namespace {

std::vector<Sink> sinks_in(const Probe& probe, const Phase& phase) {
  return probe.form == Probe::Form::tracefs ? phase.sinks : program_sinks(probe);
}

HitSource source_of(const Sink& sink, const Probe& probe, const TrialPlan& plan) {
  const HitSource::Kind kind = probe.form == Probe::Form::bpftrace     ? HitSource::Kind::attach_point
                               : probe.form == Probe::Form::bpf_object ? HitSource::Kind::program
                               : sink.kind == Sink::Kind::histogram    ? HitSource::Kind::histogram
                                                                       : HitSource::Kind::records;
  return {kind,       sink.name,     sink.kind == Sink::Kind::action ? plan.witness_buffer : sink.buffer,
          sink.event, sink.position, sink.only_feeds};
}

}  // namespace

std::vector<HitSource> hit_sources(const Probe& probe, const TrialPlan& plan, std::size_t phase) {
  std::vector<HitSource> sources;
  for (const Sink& sink : sinks_in(probe, plan.phases.at(phase)))
    sources.push_back(source_of(sink, probe, plan));
  return sources;
}

std::vector<Tally> tally_hits(const Probe& probe, const Trial& trial) {
  std::vector<Tally> tallies;
  for (std::size_t phase = 0; phase < trial.phases_run(); ++phase) {
    const std::vector<Sink> sinks = sinks_in(probe, trial.plan.phases[phase]);
    const std::vector<Hits> counts =
        count_hits(hit_sources(probe, trial.plan, phase), trial.outcome.recordings[phase]);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      Sink sink =
          i < sinks.size() ? sinks[i] : Sink{.kind = Sink::Kind::program, .name = counts[i].source.name};
      sink.only_feeds = counts[i].source.only_feeds;
      tallies.push_back({counts[i], sink, phase});
    }
  }
  return tallies;
}

std::uint64_t total_hits(const std::vector<Tally>& tallies) {
  std::map<std::size_t, std::vector<Hits>> by_phase;
  for (const Tally& tally : tallies) by_phase[tally.phase].push_back(tally);
  std::uint64_t total = 0;
  for (const auto& [phase, counts] : by_phase) total += total_hits(counts);
  return total;
}

}  // namespace tracegate
