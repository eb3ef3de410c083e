#include "probe/diagnose/silence.h"

#include <fmt/format.h>

#include "arch/architecture.h"
#include "base/units.h"
#include "probe/diagnose/names.h"
#include "sys/elf_file.h"

namespace tracegate {
namespace {

constexpr std::size_t most_cases = 8;
constexpr std::size_t most_relatives = 8;  // of each kind
constexpr const char* nothing_to_fire =
    "the kernel accepts it, but it sets up nothing that the stimulus could fire";

std::string times(std::uint64_t count) {
  return count == 1 ? "once" : format_number(static_cast<double>(count)) + " times";
}

// A program runs the code of a USDT marker that has a semaphore only while that is raised.
std::optional<Remark> unraised_semaphore(const Definition& definition, const fs::path& folder) {
  const fs::path file = folder / definition.target.text();
  if (definition.kind != Definition::Kind::uprobe || contains(definition.offset.text(), "(") ||
      !fs::is_regular_file(file)) {
    return std::nullopt;
  }
  const auto elf = ElfFile::open(file);
  for (const UsdtMarker& marker : elf ? elf->usdt_markers() : std::vector<UsdtMarker>()) {
    if (marker.semaphore_offset == 0 || marker.file_offset != parse_number(definition.offset.text()))
      continue;
    return Remark{
        definition.offset.span(),
        fmt::format("this is the USDT marker {}:{}, which the program skips until its semaphore is raised",
                    marker.provider, marker.name),
        {fmt::format("have the kernel raise the semaphore: {:#x}({:#x})", marker.file_offset,
                     marker.semaphore_offset)}};
  }
  return std::nullopt;
}

}  // namespace

SilenceInquiry::SilenceInquiry(const std::vector<Tally>& tallies, const Trial& trial,
                               const Circumstances& circumstances)
    : tallies_(tallies), trial_(trial), circumstances_(circumstances), all_silent_(total_hits(tallies) == 0) {
  // A chain of triggers breaks at its first silent link, so the links come before the end.
  for (const bool feeders : {true, false}) {
    for (const Tally& tally : tallies) {
      const bool is_link = tally.sink.only_feeds && tally.sink.kind == Sink::Kind::histogram;
      if (tally.hits > 0 || !tally.is_attached || (feeders ? !is_link : tally.sink.only_feeds) ||
          cases_.size() == most_cases)
        continue;
      // A synthetic event that nothing generates is a mere declaration.
      if (tallies.size() == 1 && tally.sink.event.starts_with("synthetic/") && !tally.sink.trigger) continue;
      Case& open = cases_.emplace_back(Case{tally, proof_in_recipe(tally)});
      if (open.proof) continue;
      if (!tally.sink.functions.empty()) add_function_relatives(open, circumstances.call_graph());
      add_event_relatives(open);
    }
  }
}

bool SilenceInquiry::is_open() const {
  if (circumstances_.probe.form != Probe::Form::tracefs) {
    // Only a function that nothing calls would count against one program among others that run.
    return std::ranges::any_of(
        cases_, [&](const Case& one) { return !one.relatives.empty() && (all_silent_ || one.is_dead); });
  }
  return std::ranges::any_of(cases_, [](const Case& one) { return !one.proof; });
}

std::optional<Remark> SilenceInquiry::proof_in_recipe(const Tally& tally) const {
  const Sink& sink = tally.sink;
  if (sink.kind == Sink::Kind::program) return std::nullopt;
  const TracingState& state = trial_.plan.phases.at(tally.phase).state;
  const TracingState::Buffer& buffer = state.buffers.at(sink.buffer);
  const bool needs_buffer = sink.kind == Sink::Kind::records || sink.kind == Sink::Kind::tracer;
  if (needs_buffer && buffer.switched_off && !buffer.has_trigger("traceon")) {
    return Remark{
        *buffer.switched_off, "nothing is recorded, as tracing is switched off", {"write 1 to tracing_on"}};
  }
  if (sink.trigger && sink.trigger->has_flag("pause") && !buffer.has_trigger("enable_hist")) {
    return Remark{sink.span,
                  "the histogram is paused, and nothing continues it",
                  {"leave out :pause, or append the same trigger with :cont"}};
  }
  for (const Definition& definition : state.definitions) {
    if (definition.event() != sink.event) continue;
    if (auto remark = unraised_semaphore(definition, circumstances_.probe.folder)) return remark;
  }
  return std::nullopt;
}

void SilenceInquiry::add_function_relatives(Case& open, const CallGraph& graph) {
  const KernelFacts& facts = circumstances_.kernel.facts;
  const std::string& name = open.tally.sink.functions[0].text();
  const std::vector<const KernelSymbol*> own = facts.named(name);
  if (own.empty()) return;
  open.is_dead = open.tally.sink.functions.size() == 1 && own.size() == 1 && graph.is_dead(*own[0]);

  const auto add = [&](const KernelSymbol* function, bool is_callee) {
    const auto same = [&](const Relative& other) { return other.name == function->name; };
    if (std::ranges::any_of(open.relatives, same)) return;
    open.relatives.push_back(
        {function->name, "", witnesses_.functions.size(), is_variant_of(function->name, name), is_callee});
    witnesses_.functions.push_back(function);
  };
  std::vector<const KernelSymbol*> callees = graph.callees(*own[0]);
  callees.resize(std::min(callees.size(), most_relatives));
  for (const KernelSymbol* callee : callees) add(callee, true);
  const Strings functions = KernelView{facts}.functions([](const std::string&) { return true; });
  for (const std::string& similar : similar_names(name, functions, most_relatives)) {
    // Any two system calls share most of their name.
    if (!contains(name, facts.architecture().calls.syscall_prefix) || is_variant_of(similar, name))
      add(facts.named(similar).at(0), false);
  }
}

void SilenceInquiry::add_event_relatives(Case& open) {
  const Sink& sink = open.tally.sink;
  if (sink.event.empty() || sink.event.starts_with("ftrace/") || contains(sink.event, "*") ||
      !contains(sink.event, "/"))
    return;
  witnesses_.events.push_back(sink.event);
  if (!is_one_of(sink.event, circumstances_.kernel.facts.events)) return;
  const std::string system = sink.event.substr(0, sink.event.find('/') + 1);
  Strings siblings;
  for (const std::string& event : circumstances_.kernel.facts.events) {
    if (event.starts_with(system)) siblings.push_back(event);
  }
  for (const std::string& event : similar_names(sink.event, siblings, most_relatives)) {
    const bool is_variant = is_variant_of(event, sink.event);
    if (!is_variant && system == "syscalls/") continue;
    open.relatives.push_back({event, event, 0, is_variant});
    witnesses_.events.push_back(event);
  }
}

// The event fired, and yet the sink saw nothing.
std::optional<Remark> SilenceInquiry::proof_in_own_event(const Case& open, std::uint64_t fired) const {
  const Sink& sink = open.tally.sink;
  if (fired == 0 || sink.kind == Sink::Kind::program) return std::nullopt;
  const TracingState::Buffer& buffer = trial_.plan.phases.at(open.tally.phase).state.buffers.at(sink.buffer);
  const std::string fact = fmt::format("{} fired {}", sink.event, times(fired));
  if (!sink.filter.empty()) {
    Remark remark{sink.filter.span(), "the filter excludes every hit", {fact + " without it"}};
    if (sink.trigger && !sink.trigger->references.empty())
      remark.message += ", or no hit finds its variables";
    return remark;
  }
  if (buffer.pid_filter)
    return Remark{*buffer.pid_filter,
                  "the pid filter excludes every hit",
                  {fact + " without it", "$$ stands for the stimulus"}};
  if (!sink.trigger || sink.trigger->references.empty() || sink.trigger->keys.empty()) return std::nullopt;
  return Remark{
      sink.trigger->keys[0].span(),
      fmt::format("no hit finds ${} under this key", sink.trigger->references[0]),
      {fact,
       "a variable is found only if this key has the same value as the key of the trigger that set it"}};
}

Diagnosis SilenceInquiry::conclude(const Case& open, const Trial* witnessed,
                                   const std::string& own_name) const {
  if (open.proof) return {ProbeStatus::silent, *open.proof};
  const Sink& sink = open.tally.sink;
  const auto fired = [&](const std::string& event) -> std::uint64_t {
    if (witnessed == nullptr || open.tally.phase >= witnessed->outcome.recordings.size()) return 0;
    return records_of(witnessed->outcome.recordings[open.tally.phase], witnessed->plan.witness_buffer, event);
  };
  const std::string subject = !sink.functions.empty() ? sink.functions[0].text()
                              : sink.trigger          ? sink.event
                                                      : sink.name;
  Remark remark{sink.span, subject + " never fired"};
  bool variant_fired = false;
  bool is_inlined = false;
  for (const Relative& relative : open.relatives) {
    const std::uint64_t count = fired(
        relative.event.empty() ? TrialPlan::witness_event(own_name, relative.function) : relative.event);
    const auto covers_it = [&](const Tally& other) {
      return other.hits > 0 &&
             std::ranges::count(other.sink.functions, relative.name, &SourcedText::text) > 0;
    };
    if (count == 0) continue;
    // It is probed under both names, to suit every kernel.
    if (sink.kind == Sink::Kind::program && std::ranges::any_of(tallies_, covers_it))
      return {ProbeStatus::ok, remark};
    const std::string hint = fmt::format("{} fired {}{}", relative.name, times(count),
                                         relative.is_callee ? ", and " + subject + " calls it" : "");
    remark.hints.insert(relative.is_variant ? remark.hints.begin() : remark.hints.end(), hint);
    variant_fired = variant_fired || relative.is_variant;
    is_inlined = is_inlined || (open.is_dead && (relative.is_callee || relative.is_variant));
  }
  remark.hints.resize(std::min<std::size_t>(remark.hints.size(), 4));
  if (is_inlined) remark.message += ": nothing calls it, as the compiler has inlined it wherever it is used";
  // Where the rest of the probe fires, a part that does not may be meant for other programs than the
  // stimulus.
  const bool has_evidence = is_inlined || (all_silent_ && variant_fired);

  if (const auto proof = proof_in_own_event(open, fired(sink.event)))
    return {all_silent_ ? ProbeStatus::silent : ProbeStatus::ok, *proof};
  if (has_evidence || (all_silent_ && circumstances_.has_own_stimulus)) return {ProbeStatus::silent, remark};
  if (!all_silent_) return {ProbeStatus::ok, remark};
  remark.message += " under the built-in stimulus, which may not reach it";
  remark.hints.emplace_back("give a command that should make it fire, with --stimulus");
  return {ProbeStatus::unexercised, remark};
}

// Those about which there is nothing to tell share one message.
std::vector<Diagnosis> SilenceInquiry::conclude_programs(const Trial* witnessed,
                                                         const std::string& own_name) const {
  std::vector<Diagnosis> diagnoses;
  Diagnosis rest{all_silent_ && circumstances_.has_own_stimulus && !cases_.empty()
                     ? ProbeStatus::silent
                     : ProbeStatus::unexercised};
  for (const Tally& tally : tallies_) {
    if (tally.hits > 0 || !tally.is_attached) continue;
    const auto open =
        std::ranges::find_if(cases_, [&](const Case& one) { return one.tally.sink.name == tally.sink.name; });
    Diagnosis own = open == cases_.end() ? Diagnosis() : conclude(*open, witnessed, own_name);
    own.programs = {tally.sink.name};
    if (own.status == ProbeStatus::silent && !own.remark.hints.empty()) {
      diagnoses.push_back(own);
      continue;
    }
    if (rest.programs.empty()) rest.remark.span = tally.sink.span;
    rest.programs.push_back(tally.sink.name);
  }
  if (rest.programs.empty()) {
    if (all_silent_ &&
        std::ranges::all_of(tallies_, [](const Tally& tally) { return tally.sink.only_feeds; }))
      diagnoses.push_back({ProbeStatus::unexercised, {{}, nothing_to_fire}});
    return diagnoses;
  }
  constexpr std::size_t most_named = 8;
  Strings named(rest.programs.begin(), rest.programs.begin() + static_cast<std::ptrdiff_t>(std::min(
                                                                   rest.programs.size(), most_named)));
  if (rest.programs.size() > most_named)
    named.push_back(fmt::format("and {} more", rest.programs.size() - most_named));
  rest.remark.message = join(named, ", ") + " never ran";
  if (!circumstances_.has_own_stimulus) {
    rest.remark.message += fmt::format(" under the built-in stimulus, which may not reach {}",
                                       named.size() == 1 ? "it" : "them");
    rest.remark.hints = {"give a command that should make it fire, with --stimulus"};
  }
  diagnoses.push_back(rest);
  return diagnoses;
}

std::vector<Diagnosis> SilenceInquiry::conclude(const Trial* witnessed, const std::string& own_name) const {
  if (circumstances_.probe.form != Probe::Form::tracefs) return conclude_programs(witnessed, own_name);
  std::vector<Diagnosis> diagnoses;
  if (all_silent_ && cases_.empty()) {
    diagnoses.push_back({ProbeStatus::unexercised, {{}, nothing_to_fire}});
  }
  for (const Case& open : cases_) {
    // A synthetic event is silent because its source is, and that has been said.
    if (open.tally.sink.event.starts_with("synthetic/") && !diagnoses.empty()) continue;
    diagnoses.push_back(conclude(open, witnessed, own_name));
  }
  return diagnoses;
}

}  // namespace tracegate
