#include <cctype>

#include "probe/hist_table.h"
#include "validate/evidence.h"

namespace tracegate {
namespace {

// The kernel lists an event's histograms newest first.
HistTable table_of(const std::map<std::string, std::string>& files, const Sink& sink) {
  const auto file = files.find(TracefsPath{sink.buffer, sink.event, "hist"}.file());
  const std::vector<HistTable> tables = parse_hist_totals(file == files.end() ? "" : file->second);
  return sink.position < tables.size() ? tables[tables.size() - 1 - sink.position] : HistTable();
}

Tally tally_of(const Sink& sink, const Sighting& sighting, const std::string& witness_buffer) {
  Tally tally{sink};
  if (sink.kind == Sink::Kind::histogram) {
    const HistTable before = table_of(sighting.files_before, sink);
    const HistTable after = table_of(sighting.files, sink);
    tally.dropped = after.dropped - std::min(before.dropped, after.dropped);
    tally.hits = after.hits - std::min(before.hits, after.hits) + tally.dropped;
  } else {
    tally.hits =
        records_of(sighting, sink.kind == Sink::Kind::action ? witness_buffer : sink.buffer, sink.event);
  }
  return tally;
}

// As in the name of a BPF program. The wildcards of an attach point stay.
std::string sanitised(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '*' && c != '?'; }, '_');
  return text;
}

// Patterns for the name that bpftrace gives to this provider, or to its short form, in a program's name.
Strings spellings_of(const std::string& provider) {
  const std::vector<Strings> synonyms{{"kprobe", "k"},
                                      {"kretprobe", "kr"},
                                      {"uprobe", "u"},
                                      {"uretprobe", "ur"},
                                      {"usdt", "U"},
                                      {"tracepoint", "t"},
                                      {"rawtracepoint", "rt"},
                                      {"interval", "i"},
                                      {"profile", "p"},
                                      {"software", "s"},
                                      {"hardware", "h"},
                                      {"fentry", "kfunc", "f"},
                                      {"fexit", "kretfunc", "fr"}};
  const auto found =
      std::ranges::find_if(synonyms, [&](const Strings& all) { return is_one_of(provider, all); });
  return found == synonyms.end() ? Strings{provider} : *found;
}

// Older releases of bpftrace name a program after the end of its attach point, "vfs_read". Later ones take
// all of it, and add a number: "kprobe_vfs_read_1". Without BTF the kernel keeps 15 characters.
bool belongs_to(const ProgramRuns& program, const Sink& sink) {
  const Strings spellings = spellings_of(sink.name.substr(0, sink.name.find(':')));
  // A wildcard would take a timer's program too.
  if (program.section == perf_event_section &&
      !is_one_of(spellings[0], {"interval", "profile", "software", "hardware"}))
    return false;
  const std::string last = sanitised(sink.name.substr(sink.name.rfind(':') + 1));
  if (matches_glob(program.name, last)) return true;
  if (program.name.size() == 15 && (matches_glob(program.name, last.substr(0, 15)) || contains(last, "*")))
    return true;
  const std::string unnumbered = program.name.substr(0, program.name.find_last_not_of("0123456789") + 1);
  return std::ranges::any_of(spellings, [&](const auto& provider) {
    // A module, a file or a category may stand in between.
    return matches_glob(unnumbered, provider + "_" + last + "_") ||
           matches_glob(unnumbered, provider + "_*_" + last + "_") ||
           matches_glob(unnumbered, provider + "_*_" + last + "_loc[0-9]*_");
  });
}

bool is_interval(const Sink& sink) {
  return is_one_of(sink.name.substr(0, sink.name.find(':')), spellings_of("interval"));
}

std::vector<Tally> tally_programs(const Probe& probe, const Sighting& sighting) {
  std::vector<Tally> tallies;
  for (const Sink& sink : program_sinks(probe)) {
    tallies.push_back({sink});
    // An interval fires with the clock, not with the stimulus.
    tallies.back().sink.only_feeds = is_interval(sink);
  }
  for (const ProgramRuns& program : sighting.programs) {
    // Of attach points that end alike, such as a kprobe and its kretprobe, each gets one program.
    Tally* owner = nullptr;
    for (Tally& tally : tallies) {
      const bool fits = probe.form == Probe::Form::bpf_object ? tally.sink.name == program.name
                                                              : belongs_to(program, tally.sink);
      if (fits && (owner == nullptr || (owner->hits > 0 && tally.hits == 0))) owner = &tally;
    }
    // Whatever a release of bpftrace calls it, a timer's runs must not pass for hits.
    const auto interval = std::ranges::find_if(tallies, is_interval, &Tally::sink);
    if (owner == nullptr && program.section == perf_event_section && interval != tallies.end())
      owner = &*interval;
    if (owner == nullptr && program.runs == 0) continue;
    if (owner == nullptr)
      owner = &tallies.emplace_back(Tally{{.kind = Sink::Kind::program, .name = program.name}});
    owner->hits += program.runs;
    owner->dropped += program.misses;
    owner->sink.only_feeds = owner->sink.only_feeds || !program.attached;
  }
  return tallies;
}

}  // namespace

std::uint64_t records_of(const Sighting& sighting, const std::string& buffer, const std::string& pattern) {
  std::uint64_t count = 0;
  for (const EventRecords& records : sighting.events) {
    const bool is_tracer = records.event.starts_with("ftrace/");
    if (records.buffer == buffer && event_matches(records.event, pattern) &&
        is_tracer == pattern.starts_with("ftrace/")) {
      count += records.count;
    }
  }
  return count;
}

std::vector<Tally> tally_hits(const Probe& probe, const Tried& tried) {
  const std::vector<Sighting>& sightings = tried.outcome.sightings;
  if (probe.form != Probe::Form::tracefs)
    return sightings.empty() ? std::vector<Tally>() : tally_programs(probe, sightings[0]);
  std::vector<Tally> tallies;
  for (std::size_t phase = 0; phase < std::min(sightings.size(), tried.plan.phases.size()); ++phase) {
    for (const Sink& sink : tried.plan.phases[phase].sinks) {
      tallies.push_back(tally_of(sink, sightings[phase], tried.plan.witness_buffer));
      tallies.back().phase = phase;
    }
  }
  return tallies;
}

std::uint64_t total_hits(const std::vector<Tally>& tallies) {
  std::map<std::pair<std::size_t, std::string>, std::uint64_t> by_event;
  for (const Tally& tally : tallies) {
    if (tally.sink.only_feeds) continue;
    std::uint64_t& hits =
        by_event[{tally.phase, tally.sink.kind == Sink::Kind::program ? tally.sink.name : tally.sink.event}];
    hits = std::max(hits, tally.hits);
  }
  std::uint64_t total = 0;
  for (const auto& [event, hits] : by_event) total += hits;
  return total;
}

}  // namespace tracegate
