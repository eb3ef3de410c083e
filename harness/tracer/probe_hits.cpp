#include "tracer/probe_hits.h"

#include <cctype>

#include "tracefs/hist_table.h"
#include "tracefs/kprobe_profile.h"
#include "tracefs/path.h"

namespace tracegate {
namespace {

using Files = std::map<std::string, std::string>;

std::string_view contents_of(const Files& files, const std::string& name) {
  const auto file = files.find(name);
  return file == files.end() ? std::string_view() : file->second;
}

HistTable table_of(const Files& files, const HitSource& source) {
  const std::vector<HistTable> tables =
      parse_hist_file(contents_of(files, TracefsPath{source.buffer, source.event, "hist"}.file()));
  return source.position < tables.size() ? tables[tables.size() - 1 - source.position] : HistTable();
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
bool belongs_to(const ProgramRuns& program, const HitSource& source) {
  const Strings spellings = spellings_of(source.name.substr(0, source.name.find(':')));
  // A wildcard would take a timer's program too.
  if (program.section == perf_event_section &&
      !is_one_of(spellings[0], {"interval", "profile", "software", "hardware"}))
    return false;
  const std::string last = sanitised(source.name.substr(source.name.rfind(':') + 1));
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

bool is_interval(const HitSource& source) {
  return is_one_of(source.name.substr(0, source.name.find(':')), spellings_of("interval"));
}

void add_runs(const ProgramRuns& program, std::vector<Hits>& counts) {
  // Of attach points that end alike, such as a kprobe and its kretprobe, each gets one program.
  Hits* owner = nullptr;
  for (Hits& count : counts) {
    const bool fits = count.source.kind == HitSource::Kind::program ? count.source.name == program.name
                                                                    : belongs_to(program, count.source);
    if (fits && (owner == nullptr || (owner->hits > 0 && count.hits == 0))) owner = &count;
  }
  // Whatever a release of bpftrace calls it, a timer's runs must not pass for hits.
  const auto interval = std::ranges::find_if(counts, is_interval, &Hits::source);
  if (owner == nullptr && program.section == perf_event_section && interval != counts.end())
    owner = &*interval;
  if (owner == nullptr && program.runs == 0) return;
  if (owner == nullptr) owner = &counts.emplace_back(Hits{{HitSource::Kind::program, program.name}});
  owner->hits += program.runs;
  owner->dropped += program.misses;
  owner->source.only_feeds = owner->source.only_feeds || !program.attached;
}

}  // namespace

std::vector<Hits> count_hits(std::span<const HitSource> sources, const Recording& recording) {
  std::vector<Hits> counts;
  for (const HitSource& source : sources) {
    Hits& count = counts.emplace_back(Hits{source});
    if (source.kind == HitSource::Kind::records) {
      count.hits = records_of(recording, source.buffer, source.event);
    } else if (source.kind == HitSource::Kind::histogram) {
      const HistTable before = table_of(recording.files_before, source);
      const HistTable after = table_of(recording.files, source);
      count.dropped = after.dropped - std::min(before.dropped, after.dropped);
      count.hits = after.hits - std::min(before.hits, after.hits) + count.dropped;
    } else if (source.kind == HitSource::Kind::attach_point) {
      // An interval fires with the clock, not with the stimulus.
      count.source.only_feeds = is_interval(source);
    }
  }
  for (const ProgramRuns& program : recording.programs) add_runs(program, counts);
  return counts;
}

std::uint64_t total_hits(std::span<const Hits> counts) {
  std::map<std::string, std::uint64_t> by_event;
  for (const auto& [source, hits, dropped] : counts) {
    const bool is_program =
        source.kind == HitSource::Kind::program || source.kind == HitSource::Kind::attach_point;
    std::uint64_t& most = by_event[is_program ? source.name : source.event];
    if (!source.only_feeds) most = std::max(most, hits);
  }
  std::uint64_t total = 0;
  for (const auto& [event, hits] : by_event) total += hits;
  return total;
}

std::uint64_t records_of(const Recording& recording, const std::string& buffer, const std::string& pattern) {
  std::uint64_t count = 0;
  for (const EventRecords& records : recording.events) {
    const bool is_tracer = records.event.starts_with("ftrace/");
    if (records.buffer == buffer && event_matches(records.event, pattern) &&
        is_tracer == pattern.starts_with("ftrace/")) {
      count += records.count;
    }
  }
  return count;
}

std::uint64_t misses_of(const Recording& recording, const std::string& kprobe) {
  const auto in = [&](const Files& files) {
    return parse_kprobe_misses(contents_of(files, "kprobe_profile"))[kprobe];
  };
  const std::uint64_t before = in(recording.files_before);
  return std::max(in(recording.files), before) - before;
}

}  // namespace tracegate
