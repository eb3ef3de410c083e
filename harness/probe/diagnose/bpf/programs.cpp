#include "probe/diagnose/bpf/programs.h"

#include <fmt/format.h>

#include <regex>

#include "arch/architecture.h"
#include "probe/diagnose/bpf/program_review.h"
#include "probe/diagnose/bpf/relocations.h"
#include "tracer/bpf/object/prepared_object.h"

namespace tracegate {
namespace {

using PlaceKind = BpfPlace::Kind;

void add_place(Sink& sink, const BpfPlace& place, const SourcedText::Position& position) {
  if (place.is_on_function() && !place.target.empty())
    sink.functions.emplace_back().append(place.target, position);
  if (place.kind == PlaceKind::tracepoint) sink.event = place.target;
  if (place.kind == PlaceKind::raw_tracepoint) sink.event = "*/" + place.target;
}

Sink sink_of_point(const SourcedText& text) {
  Sink sink{.kind = Sink::Kind::program, .name = text.text(), .span = text.span()};
  const std::optional<BpfPlace> place = ScriptPoint(text.text()).place();
  if (place) add_place(sink, *place, text.position(0));
  if (const std::size_t at = place ? text.text().rfind(place->target) : std::string::npos;
      !sink.functions.empty() && at != std::string::npos)
    sink.functions[0] = text.substr(at, place->target.size());
  return sink;
}

// For each program, the block and the attach point that it was made of; null if there is none.
using Origins = std::vector<std::pair<const ScriptBlock*, const SourcedText*>>;

Origins origins_of(const std::vector<BpfProgram>& programs, const std::vector<ScriptBlock>& blocks,
                   const fs::path& folder) {
  Origins origins;
  for (const BpfProgram& program : programs) {
    Origins::value_type best;
    int best_fit = 0;
    for (const ScriptBlock& block : blocks) {
      for (const SourcedText& point : block.points) {
        // Of two blocks on one place, each gets one of its programs.
        const bool is_free = std::ranges::count(origins, &point, &Origins::value_type::second) == 0;
        const int fit = fit_of(ScriptPoint(point.text()), program, folder);
        if (fit == 0 || 2 * fit + (is_free ? 1 : 0) <= best_fit) continue;
        best_fit = 2 * fit + (is_free ? 1 : 0);
        best = {&block, &point};
      }
    }
    origins.push_back(best);
  }
  return origins;
}

// Those that are still loaded, or all that ever were, if none is.
const std::vector<BpfProgram>& programs_shown(const Loading& loading) {
  return loading.programs.empty() ? loading.dropped : loading.programs;
}

ProbePart part_of(const BpfProgram& program, const Tally& tally, const KernelFacts& kernel) {
  ProbePart part{.name = tally.sink.name, .hits = tally.hits, .verifier = program.verifier};
  part.status = tally.hits > 0 ? ProbeStatus::ok : ProbeStatus::unexercised;
  for (BpfPlace place : program.places) {
    if (const Sink named = sink_of_place(place, kernel); place.target.empty() && !named.functions.empty())
      place = {place.kind, named.functions[0].text()};
    part.places.push_back(place.describe());
  }
  if (program.verifier || !program.code.empty()) part.checked.emplace_back("the verifier");
  return part;
}

void check_context(ProgramReview& review) {
  const std::vector<BpfPlace>& places = review.program.places;
  if (places.empty()) review.not_checked.emplace_back("what it reads of its context: its place is not known");
  if (places.empty() || places[0].kind >= PlaceKind::perf_event) return;
  const auto is_alike = [&](const BpfPlace& place) {
    return place.is_in_user_space() == places[0].is_in_user_space() &&
           (place.kind == PlaceKind::tracepoint) == (places[0].kind == PlaceKind::tracepoint);
  };
  if (!review.flow || !std::ranges::all_of(places, is_alike)) {
    review.not_checked.emplace_back(review.program.code.empty()
                                        ? "what it reads: its loading was not seen"
                                        : "what it reads of its context: it has too many paths");
    return;
  }
  places[0].kind == PlaceKind::tracepoint ? check_event_layout(review) : check_arguments(review);
}

// Each shows the same event, so a loader chooses one of them.
void note_twins(const std::vector<BpfProgram>& programs, const std::vector<Tally>& tallies,
                const Probe& probe, std::vector<Diagnosis>& found) {
  const auto event_of = [](const BpfPlace& place) { return place.target.substr(place.target.find('/') + 1); };
  const auto are_twins = [&](const BpfPlace& old, const BpfPlace& other) {
    return !old.target.empty() && old.offset == 0 && event_of(old) == other.target &&
           ((old.kind == PlaceKind::kprobe && other.kind == PlaceKind::fentry) ||
            (old.kind == PlaceKind::kretprobe && other.kind == PlaceKind::fexit) ||
            (old.kind == PlaceKind::tracepoint && other.kind == PlaceKind::raw_tracepoint));
  };
  Strings pairs;
  Strings exclusions;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    for (std::size_t other = 0; other < programs.size(); ++other) {
      if (std::ranges::find_first_of(programs[i].places, programs[other].places, are_twins) ==
          programs[i].places.end())
        continue;
      pairs.push_back(fmt::format("{} and {}", tallies[i].sink.name, tallies[other].sink.name));
      add_once(exclusions, fmt::format("\"!{}\"", programs[i].name));
    }
  }
  if (pairs.empty()) return;
  Remark remark{{}, "twins are both attached, so each call is seen and paid for twice: " + join(pairs, "; ")};
  if (probe.form == Probe::Form::bpf_object)
    remark.hints = {
        fmt::format("if its loader chooses one, do so with programs = [{}]", join(exclusions, ", "))};
  found.push_back({ProbeStatus::ok, remark});
}

// bpftrace loads a program for each of a probe's alternative names, also for those that it cannot attach.
bool is_skipped_alternative(const BpfProgram& program, const Trial& trial, std::size_t index) {
  const TrialOutcome& outcome = trial.outcome;
  return !trial.plan.request.script.empty() && program.places.empty() && !outcome.loading.programs.empty() &&
         !outcome.recordings.empty() && outcome.recordings[0].programs.at(index).runs == 0;
}

// Programs that have the same reason share one message.
void note_left_out(const std::vector<BpfProgram>& programs, const std::vector<Tally>& tallies,
                   const Trial& trial, std::vector<Diagnosis>& found) {
  const Loading& loading = trial.outcome.loading;
  std::map<std::string, std::size_t> by_reason;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    const std::string& name = tallies[i].sink.name;
    // A tail call reaches a program that has no place.
    if (tallies[i].hits > 0 || is_skipped_alternative(programs[i], trial, i)) continue;
    Strings lines = split(programs[i].left_out, "\n");
    if (loading.programs.empty()) lines = {"was gone before the stimulus, as its loader " + loading.ending};
    if (lines.empty() && programs[i].places.empty()) lines = {"was loaded, but was never attached"};
    if (lines.empty()) continue;
    const auto [known, is_new] = by_reason.try_emplace(lines[0], found.size());
    if (is_new) {
      found.push_back({ProbeStatus::unexercised,
                       {tallies[i].sink.span, name + " " + lines[0], {lines.begin() + 1, lines.end()}}});
      continue;
    }
    Strings& hints = found[known->second].remark.hints;
    hints.empty() || !hints.back().starts_with("so for ") ? hints.push_back("so for " + name)
                                                          : (void)hints.back().append(", " + name);
  }
}

// Why the attached probes are of no use without one that is missing, or "".
std::string dependence_on(const ScriptBlock& missing, const Origins& origins) {
  MapUses attached;
  for (const auto& [block, point] : origins) {
    if (block == nullptr) continue;
    const MapUses uses = map_uses_in(block->body);
    append(attached.set, uses.set);
    append(attached.read, uses.read);
  }
  const MapUses own = map_uses_in(missing.body);
  for (const std::string& map : own.set) {
    if (is_one_of(map, attached.read) && !is_one_of(map, attached.set))
      return fmt::format("nothing else sets {}, which another probe reads", map);
  }
  for (const std::string& map : own.read) {
    if (is_one_of(map, attached.set) && !is_one_of(map, attached.read) && !is_one_of(map, own.set))
      return fmt::format("nothing else reads {}, which another probe sets", map);
  }
  return "";
}

// bpftrace only warns of a function that is missing, since a script may list its names on several kernels.
void note_unattached_blocks(const std::vector<ScriptBlock>& blocks, const Origins& origins,
                            ProbeReport& report, std::vector<Diagnosis>& found) {
  for (const ScriptBlock& block : blocks) {
    const auto is_known_kind = [](const SourcedText& point) {
      return ScriptPoint(point.text()).place().has_value();
    };
    if (std::ranges::count(origins, &block, &Origins::value_type::first) > 0 ||
        !std::ranges::all_of(block.points, is_known_kind))
      continue;
    const SourcedText& point = block.points[0];
    const std::string dependence = dependence_on(block, origins);
    const ProbeStatus status = dependence.empty() ? ProbeStatus::unexercised : ProbeStatus::rejected;
    report.parts.push_back(
        {.name = point.text(), .status = status, .not_checked = {"anything: it was never attached"}});
    found.push_back({status,
                     {point.span(), "bpftrace attached nothing for this probe, and " +
                                        (dependence.empty() ? "went on without it" : dependence)}});
  }
}

}  // namespace

bool ProgramReview::may_have_run(std::uint32_t instruction) const {
  const auto site = std::ranges::find(runs.helpers, instruction, &HelperCalls::instruction);
  return runs.runs == 0 || site == runs.helpers.end() || site->calls > 0;
}

void ProgramReview::report(ProbeStatus status, std::optional<std::uint32_t> instruction,
                           const std::string& message, Strings hints) {
  const auto after =
      std::ranges::upper_bound(program.lines, instruction.value_or(0), {}, &CodeLabel::instruction);
  if (instruction && !is_script() && after != program.lines.begin() && !std::prev(after)->text.empty())
    hints.insert(hints.begin(), "in the source: " + std::prev(after)->text);
  found.push_back(
      {status, {sink.span, fmt::format("{}: {}", sink.name, message), std::move(hints)}, false, {sink.name}});
}

Sink sink_of_section(const std::string& place, const Architecture* architecture) {
  const std::size_t slash = std::min(place.find('/'), place.size());
  const std::string kind = split(place.substr(0, slash) + " -", "?.+ ").at(0);
  const std::string target = place.substr(std::min(slash + 1, place.size()));
  const std::string function = target.substr(0, target.find('+')).substr(target.find(':') + 1);
  Sink sink{.kind = Sink::Kind::program};
  if (target.empty()) return sink;
  if (is_one_of(kind, {"kprobe", "kretprobe", "fentry", "fexit"}))
    add_place(sink, {PlaceKind::kprobe, function}, {});
  if (architecture != nullptr && is_one_of(kind, {"ksyscall", "kretsyscall"}))
    add_place(sink, {PlaceKind::kprobe, architecture->calls.syscall_prefix + target}, {});
  if (is_one_of(kind, {"tracepoint", "tp"}) && contains(target, "/"))
    add_place(sink, {PlaceKind::tracepoint, target}, {});
  if (is_one_of(kind, {"raw_tracepoint", "raw_tp", "tp_btf"}))
    add_place(sink, {PlaceKind::raw_tracepoint, target}, {});
  return sink;
}

Sink sink_of_place(const BpfPlace& place, const KernelFacts& kernel) {
  Sink sink{.kind = Sink::Kind::program};
  const KernelSymbol* const function =
      place.is_on_function() && place.target.empty() ? kernel.symbol_at(place.offset) : nullptr;
  add_place(sink, function != nullptr ? BpfPlace{place.kind, function->name} : place, {});
  return sink;
}

std::vector<Sink> declared_sinks(const Probe& probe) {
  std::vector<Sink> sinks;
  for (const std::string& place :
       probe.object.empty() ? Strings() : places_in_object(probe.object, probe.object_setup))
    sinks.push_back(sink_of_section(place));
  for (const ScriptBlock& block : blocks_of(probe.script))
    std::ranges::transform(block.points, std::back_inserter(sinks), sink_of_point);
  return sinks;
}

std::vector<Tally> tally_programs(const Trial& trial, const Circumstances& circumstances) {
  static const std::regex argument(R"(\bs?arg\d\b)");
  const std::vector<BpfProgram>& programs = programs_shown(trial.outcome.loading);
  const std::vector<ScriptBlock> blocks = blocks_of(circumstances.probe.script);
  const Origins origins = origins_of(programs, blocks, circumstances.probe.folder);
  std::map<std::string, int> namesakes;
  std::vector<Tally> tallies;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    const BpfProgram& program = programs[i];
    Sink sink{.kind = Sink::Kind::program, .name = program.name.empty() ? "(unnamed)" : program.name};
    for (const BpfPlace& place : program.places) {
      const Sink one = sink_of_place(place, circumstances.kernel.facts);
      append(sink.functions, one.functions);
      if (sink.event.empty()) sink.event = one.event;
    }
    if (const auto [block, point] = origins[i]; point != nullptr) {
      sink.span = point->span();
      sink.has_wildcard = contains(point->text(), "*");
      sink.counts_arguments =
          std::regex_search(block->body.text(), argument) && ScriptPoint(point->text()).provider != "usdt";
      const bool is_one_of_many =
          sink.has_wildcard && program.places.size() == 1 && !program.places[0].is_in_user_space();
      sink.name = is_one_of_many ? replace_all(program.places[0].describe(), "/", ":") : point->text();
    }
    if (const int count = ++namesakes[sink.name]; count > 1) sink.name += fmt::format(" ({})", count);
    sink.only_feeds = program.is_timer;
    Tally& tally = tallies.emplace_back(
        Tally{{{.name = sink.name, .event = sink.name, .only_feeds = sink.only_feeds}}, sink});
    tally.is_attached = !program.places.empty() && !trial.outcome.loading.programs.empty();
    if (trial.outcome.recordings.empty() || trial.outcome.loading.programs.empty()) continue;
    tally.hits = trial.outcome.recordings[0].programs.at(i).runs;
    tally.dropped = trial.outcome.recordings[0].programs[i].misses;
  }
  return tallies;
}

std::vector<Diagnosis> review_programs(const Trial& trial, const std::vector<Tally>& tallies,
                                       const Circumstances& circumstances, ProbeReport& report) {
  const Loading& loading = trial.outcome.loading;
  const Probe& probe = circumstances.probe;
  const std::vector<BpfProgram>& programs = programs_shown(loading);
  const std::vector<ScriptBlock> blocks = blocks_of(probe.script);
  const Origins origins = origins_of(programs, blocks, probe.folder);
  // Those that bpftrace has given up on have no place, and so no name that its user would know.
  if (!probe.script.empty() && !trial.outcome.refusals.empty()) return {};
  const bool has_run = !trial.outcome.recordings.empty() && !loading.programs.empty();
  const RelocationIndex relocations(has_run && probe.script.empty() ? trial.files : std::vector<fs::path>());
  std::vector<Diagnosis> found;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    if (is_skipped_alternative(programs[i], trial, i)) continue;
    ProbePart& part =
        report.parts.emplace_back(part_of(programs[i], tallies.at(i), circumstances.kernel.facts));
    if (!has_run || (part.hits == 0 && !programs[i].left_out.empty())) {
      part.not_checked.emplace_back(part.checked.empty() ? "anything: it was never loaded"
                                                         : "what it reads: it never ran");
      continue;
    }
    ProgramReview review{
        programs[i],     trial.outcome.recordings[0].programs.at(i),
        loading,         circumstances,
        tallies[i].sink, trace_dataflow(programs[i], loading.maps, relocations.of(programs[i]))};
    if (const ScriptBlock* const block = origins[i].first) {
      review.claims = claims_in(block->body);
      review.joins_strings = contains(block->body.text(), "join(");
    }
    check_context(review);
    if (part.hits > 0) {
      check_helper_calls(review);
    } else {
      review.not_checked.emplace_back("failed reads and lost records: it never ran");
    }
    append(part.checked, review.checked);
    part.not_checked = review.not_checked;
    report.lost += review.lost;
    append(found, review.found);
  }
  if (!trial.outcome.refusals.empty()) return found;
  note_twins(programs, tallies, probe, found);
  note_left_out(programs, tallies, trial, found);
  note_unattached_blocks(blocks, origins, report, found);
  if (const std::string& ending = trial.outcome.recordings.at(0).loader_ending;
      !ending.empty() && ending != "exited with status 0") {
    found.push_back({ProbeStatus::crashed,
                     {{},
                      fmt::format("its loader {} during the stimulus\n{}", ending,
                                  last_lines(trial.outcome.recordings[0].output, 3))}});
  }
  return found;
}

void add_program_costs(const TrialOutcome& plain, const Trial& trial, ProbeReport& report) {
  const std::vector<BpfProgram>& programs = trial.outcome.loading.programs;
  if (plain.recordings.empty()) return;
  // A loader in Go takes its programs in another order each time.
  std::multimap<std::string, ProgramRuns> unmatched;
  for (std::size_t i = 0; i < plain.loading.programs.size(); ++i)
    unmatched.emplace(plain.loading.programs[i].name, plain.recordings[0].programs.at(i));
  for (std::size_t i = 0, shown = 0; i < programs.size(); ++i) {
    const std::string& name = programs[i].name;
    const ProgramRuns runs =
        unmatched.contains(name) ? unmatched.extract(unmatched.lower_bound(name)).mapped() : ProgramRuns();
    if (is_skipped_alternative(programs[i], trial, i)) continue;
    ProbePart& part = report.parts.at(shown++);
    if (runs.runs > 0 && part.hits > 0)
      part.cost_per_run = static_cast<double>(runs.run_ns) / static_cast<double>(runs.runs);
  }
}

}  // namespace tracegate
