#include "probe/batch.h"

#include <fmt/format.h>

#include <set>

#include "arch/architecture.h"
#include "probe/diagnose/fetch_reading.h"
#include "probe/diagnose/probe_report.h"
#include "tracefs/path.h"
#include "tracer/probe_hits.h"

namespace tracegate {
namespace {

// Fewer save too little to pay for the batch's own guest, should some of them need one too.
constexpr std::size_t fewest_members = 4;
// They share one ring buffer, and the kernel's hash table of kprobes.
constexpr std::size_t most_members = 32;
// A probe's own price differs from the batch's by its place in that table, and by the context of its hits.
constexpr double spread_of_prices = 0.05;
// Each character of $comm costs about 100 instructions, and it has from 1 to 15.
constexpr double spread_of_comm_prices = 1400;
constexpr const char* ftrace_sites = "enabled_functions";

// The names of a function's parameters that are passed in registers.
Strings register_parameters(const std::string& function, const KernelFacts& kernel) {
  const auto prototype = kernel.btf() != nullptr ? kernel.btf()->function(function) : std::nullopt;
  if (!prototype) return {};
  Strings names;
  for (const BtfType::Parameter& parameter : prototype->parameters()) {
    if (names.size() < kernel.architecture().calls.arguments.size()) names.push_back(parameter.name);
  }
  return names;
}

// Where the value comes from: "%" for any register, "$arg" for any argument in one. Nothing if it is read
// from memory, since that calls traceable functions, and its cost depends on what is there.
std::optional<std::string> source_of(const FetchArgument& argument, const Strings& parameters) {
  const std::string& base = argument.base;
  if (!argument.offsets.empty()) return std::nullopt;
  if (base == "$comm") return base;
  if (!argument.type.empty() && !matches_glob(argument.type, "[usx]*[2468]")) return std::nullopt;
  if (matches_glob(base, "%*")) return "%";
  if (is_one_of(base, parameters) || matches_glob(base, "$arg[1-6]")) return "$arg";
  return base == "$retval" ? std::optional(base) : std::nullopt;
}

// The same text for probes whose handlers run the same code. Nothing if the probe cannot be in a batch.
std::optional<std::string> handler_of(const Definition& definition, const KernelFacts& kernel) {
  if (!definition.is_on_function() || !definition.offset.empty() || !definition.module.empty())
    return std::nullopt;
  const bool is_fprobe = definition.kind == Definition::Kind::fprobe;
  // These call traceable functions, and the kernel does not tell of an fprobe's misses.
  if (is_fprobe && (definition.on_return || contains(definition.line.text(), "$comm"))) return std::nullopt;
  std::string handler = is_fprobe ? "fprobe" : definition.on_return ? "kretprobe" : "kprobe";
  const Strings parameters = register_parameters(definition.target.text(), kernel);
  for (const SourcedText& text : definition.arguments) {
    const FetchArgument argument = FetchArgument::parse(text.text());
    const auto source = source_of(argument, parameters);
    if (!source) return std::nullopt;
    handler += fmt::format(" {}:{}", *source, argument.type);
  }
  return handler;
}

bool is_lone_definition(const Probe& probe) {
  const Expectations& expect = probe.expect;
  // An exact count or a budget must not rest on figures that other probes have a share in.
  const bool has_expectations = !expect.stimulus.empty() || !expect.files.empty() || expect.hits_per_op ||
                                !expect.fields.empty() || expect.max_overhead.instructions ||
                                expect.max_overhead.nanoseconds;
  return !has_expectations && !probe.error && !probe.rejection && probe.modules.empty() &&
         probe.actions.size() == 1 && probe.actions[0].kind == Action::Kind::append &&
         is_definition_file(probe.actions[0].file);
}

// The user's name stays in the new one, so that the kernel still refuses a bad one.
SourcedText with_unique_name(SourcedText line, std::size_t index) {
  const std::string head = split(line.text()).at(0);
  if (matches_glob(head, "*:*[!:/.]"))
    line.replace(line.text().find(head) + head.size(), 0, fmt::format("_member{}", index));
  return line;
}

std::optional<ProbeBatch::Member> member_of(const Probe& probe, std::size_t index,
                                            const KernelFacts& kernel) {
  if (!is_lone_definition(probe)) return std::nullopt;
  const Action& action = probe.actions[0];
  const auto own = parse_definition(action.file, action.text);
  if (!own || own->is_removal || is_one_of(own->event(), kernel.events)) return std::nullopt;
  // These collide with a file in the group's folder, and would not under a new name.
  if (is_one_of(own->name, {"enable", "filter"})) return std::nullopt;
  const std::vector<const KernelSymbol*> symbols = kernel.named(own->target.text());
  const auto renamed = parse_definition(action.file, with_unique_name(action.text, index));
  if (symbols.size() != 1 || !renamed) return std::nullopt;
  return ProbeBatch::Member{index, action.file, own->event(), *renamed, symbols[0]->address};
}

std::string enable_file(const ProbeBatch::Member& member) {
  return TracefsPath{"", member.definition.event(), "enable"}.file();
}

std::uint64_t hits_of(const ProbeBatch::Member& member, const Recording& recording) {
  return records_of(recording, "", member.definition.event());
}

// Nothing unless all hits are known to have had names of one length, and 0 if the probe does not read it.
std::optional<std::size_t> comm_length(const Definition& definition, const EventRecords& records) {
  std::set<std::size_t> lengths;
  for (std::size_t position = 0; position < definition.arguments.size(); ++position) {
    const FetchArgument argument = FetchArgument::parse(definition.arguments[position].text());
    const auto field = records.fields.find(argument.field_name(position));
    if (argument.base != "$comm") continue;
    if (field == records.fields.end() || field->second.examined < records.count) return std::nullopt;
    for (const std::string& name : field->second.values) lengths.insert(name.size());
  }
  if (lengths.size() > 1) return std::nullopt;
  return lengths.empty() ? 0 : *lengths.begin();
}

}  // namespace

std::vector<ProbeBatch> ProbeBatch::form(std::span<const Probe> probes, const KernelFacts& kernel) {
  std::vector<ProbeBatch> batches;
  for (std::size_t index = 0; index < probes.size(); ++index) {
    const auto member = member_of(probes[index], index, kernel);
    if (!member) continue;
    const auto handler = handler_of(member->definition, kernel);
    if (!handler) continue;
    const auto open = std::ranges::find_if(batches, [&](const ProbeBatch& batch) {
      return batch.handler_ == handler && batch.has_room_for(*member);
    });
    ProbeBatch& batch = open != batches.end() ? *open : batches.emplace_back();
    batch.handler_ = *handler;
    batch.members_.push_back(*member);
  }
  std::erase_if(batches, [](const ProbeBatch& batch) { return batch.members_.size() < fewest_members; });
  // Defining an fprobe walks all the kernel's functions, so those batches take longest and should start
  // first.
  std::ranges::stable_sort(batches, {}, &ProbeBatch::handler_);
  return batches;
}

bool ProbeBatch::has_room_for(const Member& member) const {
  return members_.size() < most_members &&
         std::ranges::count(members_, member.address, &Member::address) == 0;
}

TrialRequest ProbeBatch::request() const {
  TrialRequest request{.buffers = {""}, .files = {"kprobe_profile", ftrace_sites}};
  // A probe that is refused has no hits, and so gets a trial of its own, which tells why.
  for (const Member& member : members_) {
    request.steps.push_back({Step::Kind::append, member.file, member.definition.line.text(), true});
    request.steps.push_back({Step::Kind::write, enable_file(member), "1", true});
  }
  for (const Step::Kind kind : {Step::Kind::stimulate, Step::Kind::price, Step::Kind::stimulate})
    request.steps.push_back({kind});
  // The kernel may warn as a probe comes off.
  for (const Member& member : members_)
    request.steps.push_back({Step::Kind::write, enable_file(member), "0", true});
  return request;
}

std::uint64_t ProbeBatch::hits_in(const Recording& recording) const {
  std::uint64_t hits = 0;
  for (const Member& member : members_) hits += hits_of(member, recording);
  return hits;
}

// Whether nearly all hits were recorded, and all came through ftrace. A breakpoint costs much more.
bool ProbeBatch::is_uniform(const Recording& recording, const KernelFacts& kernel) const {
  const auto sites = recording.files.find(ftrace_sites);
  if (sites == recording.files.end() || !recording.stimulus_failure.empty() || recording.overruns.at("") > 0)
    return false;
  std::set<std::uint64_t> on_ftrace;
  for (const std::string& line : split(sites->second, "\n")) {
    for (const KernelSymbol* symbol : kernel.named(line.substr(0, line.find(' '))))
      on_ftrace.insert(symbol->address);
  }
  std::uint64_t misses = 0;
  for (const Member& member : members_) {
    if (hits_of(member, recording) > 0 && !on_ftrace.contains(member.address)) return false;
    misses += misses_of(recording, member.definition.name);
  }
  return misses * 100 <= hits_in(recording);
}

ProbeBatch::Reading ProbeBatch::read(const TrialOutcome& outcome, const std::vector<double>& untraced,
                                     const KernelFacts& kernel) const {
  const std::vector<Recording>& runs = outcome.recordings;
  if (runs.size() != 2 || !outcome.kernel_reports.empty() || !is_uniform(runs[0], kernel) ||
      !is_uniform(runs[1], kernel)) {
    return {};
  }
  struct Alike {
    std::uint64_t hits = 0;
    std::map<std::size_t, Recording> recordings;
  };
  std::map<std::size_t, Alike> by_comm_length;
  for (const Member& member : members_) {
    const auto records = std::ranges::find(runs[0].events, member.definition.event(), &EventRecords::event);
    const auto length =
        records != runs[0].events.end() ? comm_length(member.definition, *records) : std::nullopt;
    if (!length) continue;
    Alike& alike = by_comm_length[*length];
    alike.hits += records->count;
    // The other probes make the stimulus last longer, and so meet timer interrupts that it otherwise would
    // not.
    if (records->in_interrupts == records->count) continue;
    // A stray hit from a kernel thread would not come again.
    const auto is_clean = [&](const Recording& run) {
      return hits_of(member, run) > 0 && misses_of(run, member.definition.name) == 0;
    };
    if (std::ranges::all_of(runs, is_clean))
      alike.recordings[member.index].events.emplace_back(*records).event = member.own_event;
  }

  // The price is that of the probes that had most of the hits. The other hits widen its interval.
  for (const auto& [length, alike] : by_comm_length) {
    const double other_hits = 1 - static_cast<double>(alike.hits) / static_cast<double>(hits_in(runs[0]));
    if (other_hits > 0.15) continue;
    auto price = price_of_a_hit(outcome.costs, untraced, hits_in(runs[1]), Clock::instructions);
    if (price) {
      const double doubt = price->value * spread_of_prices + other_hits * spread_of_comm_prices;
      price->low -= doubt;
      price->high += doubt;
    }
    return {alike.recordings, price};
  }
  return {};
}

}  // namespace tracegate
