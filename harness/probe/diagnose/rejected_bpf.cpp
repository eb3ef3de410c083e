#include <fmt/format.h>

#include "probe/diagnose/names.h"
#include "probe/diagnose/rejection.h"
#include "probe/plan/member_path.h"
#include "sys/bpf.h"

namespace tracegate {
namespace {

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
  if (begin == std::string::npos) return {};
  Strings lines = split(log.substr(begin, log.find("-- END PROG LOAD LOG --") - begin), "\n");
  lines.erase(lines.begin());
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("processed ") || line.starts_with("verification time");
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

RefusalCause explain_attach_point(const Sink& sink, const Trial& trial, const Circumstances& circumstances) {
  if (!sink.functions.empty())
    return explain_function(sink.functions[0], trial.outcome.kernel_log, circumstances);
  if (sink.event.empty() || has_event(circumstances.kernel.facts, sink.event)) return {};
  return {"this kernel has no event " + sink.event.substr(sink.event.starts_with("*/") ? 2 : 0),
          missing_event_hints(sink.event, {}, circumstances), sink.span};
}

}  // namespace

Remark explain_object(const Refusal& refusal, const Trial& trial, const Circumstances& circumstances) {
  RefusalCause explanation = explain_relocation(refusal.log, circumstances);
  for (const Sink& sink : program_sinks(circumstances.probe)) {
    if (explanation.cause.empty() && sink.name == refusal.program)
      explanation = explain_attach_point(sink, trial, circumstances);
  }
  if (explanation.cause.empty()) explanation = explain_verifier(refusal.log);
  if (explanation.cause.empty()) {
    explanation = {bpf_error_text(refusal.code), split(refusal.log, "\n")};
    explanation.hints.resize(std::min<std::size_t>(explanation.hints.size(), 3));
  }
  if (refusal.code == EACCES && refusal.stage == "attach") {
    explanation.hints.emplace_back("attaching needs CAP_PERFMON, or a lower kernel.perf_event_paranoid");
  }
  return {{},
          fmt::format("cannot {} {}: {}", refusal.stage, refusal.program.empty() ? "it" : refusal.program,
                      explanation.cause),
          explanation.hints};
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
  if (error == lines.end()) return {script.span(), "bpftrace failed: " + last_lines(refusal.log, 3)};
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
  for (const Sink& sink : program_sinks(circumstances.probe)) {
    const RefusalCause explanation = explain_attach_point(sink, trial, circumstances);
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
