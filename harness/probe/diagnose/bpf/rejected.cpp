#include <bpf/libbpf.h>
#include <fmt/format.h>

#include "probe/diagnose/bpf/program_review.h"
#include "probe/diagnose/bpf/programs.h"
#include "probe/diagnose/names.h"
#include "probe/diagnose/rejection.h"
#include "probe/diagnose/user_code.h"
#include "probe/plan/member_path.h"
#include "sys/bpf.h"
#include "sys/elf_file.h"
#include "tracer/bpf/ebpf.h"
#include "tracer/bpf/programs.h"

namespace tracegate {
namespace {

// ENOTSUPP, which no header of user space has.
constexpr int kernel_not_supported = 524;

// "failed to resolve CO-RE relocation <byte_off> [5] struct inode.i_atime.tv_sec (0:0:0 @ offset 0)"
RefusalCause explain_relocation(const std::string& log, const Circumstances& circumstances) {
  const std::size_t mark = log.find("failed to resolve CO-RE relocation");
  if (mark == std::string::npos) return {};
  const std::string line = log.substr(mark, log.find('\n', mark) - mark);
  const std::size_t start = line.find("] ") + 2;
  const std::string access = line.substr(start, line.find(" (", start) - start);
  RefusalCause explanation{"CO-RE cannot find " + access};
  const Strings names = split(access.substr(access.find(' ') + 1), ".");
  if (names.empty()) return explanation;
  // A suffix of three underscores only tells flavours of a type apart.
  const std::string record = names[0].substr(0, names[0].find("___"));

  // The first type on the way that lacks the next member, and that member.
  const auto lacking = [&](std::optional<BtfType> type) -> std::optional<std::pair<BtfType, std::string>> {
    for (std::size_t i = 1; type && i < names.size(); ++i) {
      const auto member = type->member(names[i].substr(0, names[i].find('[')));
      if (!member) return std::pair(*type, names[i]);
      type = member->type;
    }
    return std::nullopt;
  };
  if (const auto lack = lacking(circumstances.kernel.record(record)))
    explanation.hints = member_hints(lack->second, lack->first);
  explanation.hints = with_other_kernels(explanation.hints, circumstances, [&](const KernelFacts& other) {
    const auto type = KernelView{other}.record(record);
    return type && !lacking(type);
  });
  explanation.hints.emplace_back(
      "guard the access with bpf_core_field_exists(), and read the other layout where it is false");
  return explanation;
}

// The verifier's verdict is its last line before the statistics. The last line of source that it quoted says
// where.
RefusalCause explain_verifier(const std::string& log) {
  const std::size_t begin = log.find("-- BEGIN PROG LOAD LOG --");
  const bool is_libbpfs = begin != std::string::npos;
  if (!is_libbpfs && contains(log, "libbpf: ")) return {};
  Strings lines =
      split(is_libbpfs ? log.substr(begin, log.find("-- END PROG LOAD LOG --") - begin) : log, "\n");
  if (is_libbpfs) lines.erase(lines.begin());
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("processed ") || line.starts_with("verification time") ||
           line.starts_with("stack depth ");
  });
  if (lines.empty()) return {};
  const auto is_instruction = [](const std::string& line) {
    return parse_unsigned(line.substr(0, line.find(": ("))).has_value();
  };
  const auto last = std::find_if(lines.rbegin(), lines.rend(), is_instruction);
  const auto verdict_lines = std::clamp<std::ptrdiff_t>(last - lines.rbegin(), 1, 3);
  RefusalCause explanation{"the verifier says: " +
                           join(Strings(lines.end() - verdict_lines, lines.end()), "; ")};
  const auto source = std::find_if(lines.rbegin(), lines.rend(),
                                   [](const std::string& line) { return line.starts_with("; "); });
  if (source != lines.rend()) explanation.hints.push_back("in the source: " + source->substr(2));
  if (last != lines.rend())
    explanation.hints.push_back("at the instruction " + std::string(trim(last->substr(0, last->find(';')))));
  return explanation;
}

RefusalCause explain_place(const Sink& sink, const Trial& trial, const Circumstances& circumstances) {
  if (!sink.functions.empty())
    return explain_function(sink.functions[0], trial.outcome.kernel_log, circumstances);
  if (sink.event.empty() || has_event(circumstances.kernel.facts, sink.event)) return {};
  return {"this kernel has no event " + sink.event.substr(sink.event.starts_with("*/") ? 2 : 0),
          missing_event_hints(sink.event, {}, circumstances), sink.span};
}

// The kernel answers EACCES to a program that reads beyond the event's record, as it does to a user who may
// not attach one.
RefusalCause explain_denial(const Refusal& refusal, const Sink& sink, const Loading& loading) {
  if (refusal.stage != "attach" || refusal.code != EACCES) return {};
  const auto format = loading.event_formats.find(sink.event);
  for (const std::vector<BpfProgram>* programs : {&loading.programs, &loading.dropped}) {
    for (const BpfProgram& program : *programs) {
      if (program.name != refusal.program || format == loading.event_formats.end()) continue;
      const std::optional<Dataflow> flow = trace_dataflow(program, loading.maps, {});
      const std::optional<Remark> misfit =
          flow ? overrun_of_record(*flow, sink.event, format->second) : std::nullopt;
      if (misfit) return {misfit->message, misfit->hints};
      return {fmt::format("it reads beyond the end of the record of {}", sink.event)};
    }
  }
  return {errno_text(EACCES), {"attaching needs CAP_PERFMON, or a lower kernel.perf_event_paranoid"}};
}

// All of an object's maps that lack a size, since libbpf stops at the first.
RefusalCause explain_map(const PreparedObject& prepared) {
  Strings lacks;
  Strings keys;
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, prepared.object.get()) {
    const bpf_map_type type = bpf_map__type(map);
    const char* const type_name = libbpf_bpf_map_type_str(type);
    if (type == BPF_MAP_TYPE_PERF_EVENT_ARRAY || type_name == nullptr || contains(type_name, "storage"))
      continue;
    Strings sizes;
    if (bpf_map__max_entries(map) == 0)
      sizes.push_back(fmt::format("max_entries = {}", contains(type_name, "ringbuf") ? 262144 : 1024));
    if (bpf_map__value_size(map) == 0 && type == BPF_MAP_TYPE_STACK_TRACE)
      sizes.emplace_back("value_size = 1016");
    for (const std::string& size : sizes)
      lacks.push_back(fmt::format("{} has no {}", bpf_map__name(map), split(size)[0]));
    if (!sizes.empty()) keys.push_back(fmt::format("{} = {{ {} }}", bpf_map__name(map), join(sizes, ", ")));
  }
  if (lacks.empty()) return {};
  return {join(lacks, ", "),
          {fmt::format("its loader sets that; in a probe file, write maps = {{ {} }}", join(keys, ", "))}};
}

// Which key of a probe file may stand in for what the object's loader does.
void suggest_keys(const Refusal& refusal, const PreparedObject& prepared, bool is_about_place,
                  Strings& hints) {
  if (refusal.program.empty() || refusal.stage == "create") return;
  if (is_about_place)
    hints.push_back(fmt::format("if its loader chooses the place, say so with attach_to = {{ {} = \"...\" }}",
                                refusal.program));
  if (prepared.programs.size() > 1)
    hints.push_back(
        fmt::format("if its loader leaves it out here, say so with programs = [\"!{}\"]", refusal.program));
  if (const Strings names = prepared.constants();
      !is_about_place && refusal.stage == "load" && !names.empty())
    hints.push_back(fmt::format("its loader may set these, as constants = {{ {} = ... }} does: {}", names[0],
                                join(names, ", ")));
}

// "elf: failed to find symbol 'strcmp' in '/lib/libc.so.6'", which libbpf also says of an IFUNC.
RefusalCause explain_symbol(const std::string& log, const fs::path& folder) {
  const std::size_t mark = log.find("failed to find symbol '");
  const Strings quoted = split(log.substr(std::min(mark, log.size())), "'");
  std::error_code missing;
  if (quoted.size() < 4 || !fs::is_regular_file(folder / quoted[3], missing)) return {};
  const std::optional<ElfFile> elf = ElfFile::open(folder / quoted[3]);
  const auto is_that = [&](const ElfSymbol& symbol) {
    return symbol.is_indirect && symbol.name == quoted[1];
  };
  if (!elf || std::ranges::none_of(elf->symbols(), is_that)) return {};
  return {quoted[1] + " is an IFUNC, and libbpf attaches to none", {ifunc_hint}};
}

RefusalCause explain_call(const Refusal& refusal, const std::string& log, const Sink& sink,
                          const Trial& trial, const Circumstances& circumstances) {
  RefusalCause explanation = explain_relocation(log, circumstances);
  if (explanation.cause.empty()) explanation = explain_place(sink, trial, circumstances);
  if (explanation.cause.empty()) explanation = explain_symbol(log, circumstances.probe.folder);
  if (explanation.cause.empty()) explanation = explain_denial(refusal, sink, trial.outcome.loading);
  if (explanation.cause.empty() && refusal.stage == "attach" && refusal.code == kernel_not_supported &&
      !sink.functions.empty() && !circumstances.kernel.has_function(direct_calls_function)) {
    explanation = {no_direct_calls, {"on arm64 they need Linux 6.4; a kprobe works before that"}};
  }
  // The kernel finds something other than ftrace's no-op where the call is to go.
  if (explanation.cause.empty() && refusal.stage == "attach" && refusal.code == EBUSY &&
      !sink.functions.empty()) {
    explanation = {
        fmt::format("{} has no entry that ftrace can patch", sink.functions[0].text()),
        {"it is notrace or inline; probe a function that calls it or that it calls, or a tracepoint"}};
  }
  if (explanation.cause.empty()) explanation = explain_verifier(refusal.log);
  return explanation;
}

std::string subject_of(const Refusal& refusal) {
  if (refusal.stage == "create") return "the map " + refusal.program;
  if (!refusal.program.empty()) return refusal.program;
  return refusal.place ? "to " + refusal.place->describe() : "it";
}

// "libbpf: prog 'x': failed to find kernel BTF type ID of 'do_unlinkat': -3"
std::optional<std::pair<std::string, Sink>> target_not_found(const std::string& output) {
  for (const std::string& line : split(output, "\n")) {
    const Strings quoted = split(line, "'");
    if (!contains(line, "failed to find kernel BTF type ID of") || quoted.size() < 4) continue;
    const bool is_event = contains(output, "tp_btf/" + quoted[3]);
    return std::pair(quoted[1], sink_of_section((is_event ? "tp_btf/" : "fentry/") + quoted[3]));
  }
  return std::nullopt;
}

// One that the loader has complained of.
std::string kernel_file_missed(const Loading& loading) {
  const auto found = std::ranges::find_if(loading.missing_files, [&](const std::string& file) {
    return (is_within(file, "/sys") || is_within(file, "/proc")) && contains(loading.output, file);
  });
  return found == loading.missing_files.end() ? "" : *found;
}

}  // namespace

bool has_failed_by_itself(const Refusal& refusal, const Loading& loading) {
  const bool was_served = !loading.dropped.empty() && kernel_file_missed(loading).empty() &&
                          !contains(loading.output, "libbpf: ");
  return refusal.stage == "agent" && (!loading.has_asked_kernel || was_served);
}

Remark explain_object(const Refusal& refusal, const Trial& trial, const Circumstances& circumstances) {
  const Probe& probe = circumstances.probe;
  std::optional<PreparedObject> prepared;
  if (refusal.stage != "open")
    prepared.emplace(probe.object,
                     ObjectSetup::on_kernel(probe.object_setup, circumstances.kernel.facts.release));
  Sink sink;
  for (const auto& program : prepared ? prepared->programs : std::vector<PreparedObject::Program>()) {
    for (const std::string& place : program.places.empty() ? Strings{program.section} : program.places) {
      if (program.name == refusal.program && explain_place(sink, trial, circumstances).cause.empty())
        sink = sink_of_section(place, &circumstances.kernel.facts.architecture());
    }
  }
  RefusalCause explanation = prepared && refusal.stage == "create"
                                 ? explain_map(*prepared)
                                 : explain_call(refusal, refusal.log, sink, trial, circumstances);
  if (explanation.cause.empty()) {
    explanation = {bpf_error_text(refusal.code), split(refusal.log, "\n")};
    explanation.hints.resize(std::min<std::size_t>(explanation.hints.size(), 3));
  }
  if (prepared) suggest_keys(refusal, *prepared, explanation.span.has_value(), explanation.hints);
  return {{},
          fmt::format("cannot {} {}: {}", refusal.stage, subject_of(refusal), explanation.cause),
          explanation.hints};
}

Remark explain_agent(const Refusal& refusal, const Trial& trial, const Circumstances& circumstances) {
  const Loading& loading = trial.outcome.loading;
  Refusal call = refusal;
  Sink sink = refusal.place ? sink_of_place(*refusal.place, circumstances.kernel.facts) : Sink();
  // libbpf refuses that itself, without asking the kernel.
  if (const auto missing = target_not_found(loading.output)) {
    call = {.program = missing->first, .stage = "load", .code = ESRCH};
    sink = missing->second;
  }
  RefusalCause explanation = explain_call(call, loading.output, sink, trial, circumstances);
  if (explanation.cause.empty() && call.code == ESRCH && !sink.functions.empty())
    explanation = {fmt::format("{} is not in this kernel's BTF", sink.functions[0].text()),
                   {"modules have BTF from Linux 5.11 on; a kprobe needs none"}};
  const bool wants_counter =
      call.place && call.place->kind == BpfPlace::Kind::perf_event && call.place->target == "hardware";
  if (wants_counter && circumstances.is_guest)
    explanation.hints.emplace_back("an emulated guest has no hardware counters; try it with --kernel host");
  if (const std::string file = kernel_file_missed(loading);
      explanation.cause.empty() && call.stage == "agent" && !file.empty())
    return {{},
            fmt::format("the agent {}, as this kernel has no {}",
                        loading.ending.empty() ? "attached nothing" : loading.ending, file)};
  const bool is_explained = !explanation.cause.empty();
  const std::string outcome =
      loading.ending.empty() ? "the agent attached nothing" : "the agent " + loading.ending;
  std::string message = loading.ending.empty() ? outcome : outcome + ", with nothing attached";
  if (!loading.dropped.empty()) message = outcome + ", though the kernel had taken its programs";
  if (!loading.has_asked_kernel) message = outcome + ", and never asked the kernel for BPF";
  if (is_explained || call.stage != "agent") {
    message = fmt::format("cannot {} {}: {}", call.stage == "agent" ? "load" : call.stage, subject_of(call),
                          is_explained ? explanation.cause : errno_text(call.code));
    explanation.hints.push_back(loading.ending.empty() ? "the agent runs on, with nothing attached"
                                                       : "after that " + outcome);
  }
  for (const std::string& line : split(last_lines(loading.output, is_explained ? 1 : 3), "\n"))
    explanation.hints.push_back("it said: " + line);
  return {{}, message, explanation.hints};
}

Strings functions_sought(const Loading& loading) {
  const auto missing = target_not_found(loading.output);
  return missing && !missing->second.functions.empty() ? Strings{missing->second.functions[0].text()}
                                                       : Strings();
}

// "FILE:3:31-45: ERROR: Unknown identifier: 'x'", or with a range of lines, or with no place at all.
Remark explain_script(const Refusal& refusal, const Trial& trial, const Circumstances& circumstances) {
  const SourcedText& script = circumstances.probe.script;
  const Strings lines = split(refusal.log, "\n");
  const auto first_with = [&](std::string_view words) {
    return std::ranges::find_if(lines, [&](const std::string& line) { return contains(line, words); });
  };
  // Newer releases report what follows from an unknown name before they report the name.
  auto error = first_with("ERROR: Unknown identifier");
  if (error == lines.end()) error = first_with("ERROR: ");
  if (const auto of_clang = first_with(": error: "); error == lines.end() && of_clang != lines.end()) {
    const std::size_t at = of_clang->find(": error: ");
    return {script.span(),
            "bpftrace cannot compile its definitions: " + of_clang->substr(at + 9),
            {"at " + of_clang->substr(0, at),
             "where the kernel has BTF, a script needs none of the kernel's headers"}};
  }
  if (error == lines.end()) {
    Remark remark{script.span(), "the script attaches nothing", split(last_lines(refusal.log, 3), "\n")};
    for (const Sink& sink : declared_sinks(circumstances.probe)) {
      const RefusalCause explanation = explain_place(sink, trial, circumstances);
      if (!explanation.cause.empty())
        return {sink.span, remark.message + ": " + explanation.cause, explanation.hints};
    }
    return remark;
  }
  Remark remark{script.span(), "bpftrace says: " + error->substr(error->find("ERROR: ") + 7)};

  const Strings place = split(error->substr(0, error->find("ERROR: ")), ": ");
  if (place.size() >= 2) {
    std::size_t offset = 0;
    for (auto line = parse_unsigned(place[1].substr(0, place[1].find('-'))).value_or(1); line > 1; --line)
      offset = script.text().find('\n', offset) + 1;
    const std::string columns = place.size() > 2 ? place[2] : "1";
    const std::size_t first =
        std::max<std::size_t>(parse_unsigned(columns.substr(0, columns.find('-'))).value_or(1), 1);
    const std::size_t end = parse_unsigned(columns.substr(columns.rfind('-') + 1)).value_or(first);
    remark.span = script.span(offset + first - 1, end > first ? end - first : 1);
  }
  for (const Sink& sink : declared_sinks(circumstances.probe)) {
    const RefusalCause explanation = explain_place(sink, trial, circumstances);
    if (explanation.cause.empty() || !contains(*error, sink.name.substr(sink.name.rfind(':') + 1))) continue;
    return {sink.span, remark.message + ": " + explanation.cause, explanation.hints};
  }
  // "Struct/union of type 'struct inode' does not contain a field named 'i_atime'"
  const Strings quoted = split(*error, "'");
  if (contains(*error, "does not contain a field") && quoted.size() >= 4) {
    if (const auto record = circumstances.kernel.record(split(quoted[1]).back()))
      remark.hints = member_hints(quoted[3], *record);
  }
  return remark;
}

}  // namespace tracegate
