#include <fmt/format.h>

#include "probe/diagnose/names.h"
#include "probe/diagnose/rejection.h"
#include "probe/plan/member_path.h"
#include "tracefs/ring_buffer.h"

namespace tracegate {
namespace {

std::optional<RefusalCause> explain_fields(const std::vector<SourcedText>& used, const RefusedWrite& write) {
  const auto format =
      write.outcome.files.find(TracefsPath{write.path.buffer, write.path.event, "format"}.file());
  if (format == write.outcome.files.end()) return std::nullopt;
  const EventFormat event(format->second);
  Strings fields;
  for (const RecordField& field : event.fields()) {
    if (!field.name.starts_with("__")) fields.push_back(field.name);
  }
  for (const SourcedText& word : used) {
    const SourcedText name = word.substr(0, word.text().find('.'));
    const std::string lower = to_lower(name.text());
    const bool is_generic =
        lower.starts_with("common_") || is_one_of(lower, {"hitcount", "stacktrace", "cpu", "comm"});
    if (is_generic || event.find(name.text()) != nullptr ||
        name.text().find_first_of("$=") != std::string::npos)
      continue;
    return RefusalCause{fmt::format("{} has no field '{}'", write.path.event, name.text()),
                        listing_hints(name.text(), fields, "its fields are"), name.span()};
  }
  return std::nullopt;
}

// The fields in a histogram's keys, values and the expressions of its variables.
std::vector<SourcedText> fields_used(const Trigger& trigger) {
  std::vector<SourcedText> used = trigger.keys;
  append(used, trigger.values);
  for (const SourcedText& part : trigger.parts) {
    if (!is_one_of(part.text().substr(0, part.text().find('=')), trigger.variables)) continue;
    for (const SourcedText& assignment : part.split(",")) {
      for (const SourcedText& operand : assignment.substr(assignment.text().find('=') + 1).split("+-*/")) {
        if (!parse_number(operand.text())) used.push_back(operand);
      }
    }
  }
  return used;
}

std::optional<RefusalCause> explain_variables(const Trigger& trigger, const RefusedWrite& write) {
  Strings known;
  if (const auto buffer = write.state.buffers.find(write.path.buffer); buffer != write.state.buffers.end()) {
    for (const TracingState::Triggered& earlier : buffer->second.triggers)
      append(known, earlier.trigger.variables);
  }
  for (const std::string& variable : trigger.references) {
    if (is_one_of(variable, known) || is_one_of(variable, trigger.variables)) continue;
    RefusalCause explanation{fmt::format("no earlier trigger sets ${}", variable),
                             listing_hints(variable, known, "those set so far are")};
    explanation.hints.push_back(fmt::format(
        "first add the trigger that sets it, as in hist:keys=pid:{}=common_timestamp.usecs", variable));
    return explanation;
  }
  return std::nullopt;
}

std::optional<RefusalCause> explain_synthetic(const Trigger& trigger, const RefusedWrite& write) {
  if (trigger.synthetic.empty()) return std::nullopt;
  Strings defined;
  for (const Definition& definition : write.state.definitions) {
    if (definition.kind != Definition::Kind::synthetic) continue;
    defined.push_back(definition.name);
    if (definition.name != trigger.synthetic) continue;
    if (!write.says("Param")) return std::nullopt;
    return RefusalCause{
        "",
        {fmt::format("line {} defines it as: {}", definition.line.span().line, definition.line.text()),
         "pass one value for each field, of the same size and signedness; a difference of timestamps is a "
         "u64"}};
  }
  return RefusalCause{"the recipe defines no synthetic event " + trigger.synthetic,
                      listing_hints(trigger.synthetic, defined, "it defines")};
}

// These the kernel refuses without a word.
RefusalCause explain_histogram_syntax(const Trigger& trigger, const RefusedWrite& write) {
  if (trigger.keys.empty()) return {"a histogram needs a key", {"add one, as in hist:keys=common_pid"}};
  if (trigger.keys.size() > 3) return {"a histogram has at most three keys", {}, trigger.keys[3].span()};
  for (const SourcedText& part : trigger.parts) {
    const std::string& text = part.text();
    if (text.starts_with("size=")) {
      const std::uint64_t size = parse_number(text.substr(5)).value_or(0);
      if (size <= 64 || size > 131072)
        return {"a histogram's size must be from 128 to 131072", {}, part.span()};
    }
    const auto has = [&](const KernelFacts& kernel) { return contains(kernel.readme, text); };
    if (text.find_first_of("=(") != npos || has(write.facts())) continue;
    return {fmt::format("this kernel's histograms have no '{}'", text),
            with_other_kernels({}, write.circumstances, has), part.span()};
  }
  return {};
}

}  // namespace

RefusalCause explain_filter(const RefusedWrite& write) {
  return explain_fields(fields_compared(write.action.text), write).value_or(RefusalCause());
}

RefusalCause explain_trigger(const RefusedWrite& write) {
  const Trigger trigger = parse_trigger(write.action.text);
  const Strings commands{"hist",         "traceon",       "traceoff",    "snapshot",    "stacktrace",
                         "enable_event", "disable_event", "enable_hist", "disable_hist"};
  if (!is_one_of(trigger.command, commands)) {
    return {fmt::format("'{}' is no trigger", trigger.command), {suggest(trigger.command, commands)}};
  }
  if (!contains(write.facts().readme, trigger.command)) {
    return {fmt::format("this kernel has no {} triggers", trigger.command),
            {trigger.command == "snapshot" ? "they need CONFIG_TRACER_SNAPSHOT=y"
                                           : "they need CONFIG_HIST_TRIGGERS=y"}};
  }
  if (trigger.is_removal) {
    if (write.code == EBUSY) return {"another trigger uses its variables", {"remove triggers newest first"}};
    return {"there is no such trigger to remove", {"repeat the trigger as it was added, after the !"}};
  }
  if (write.code == EEXIST) return hint_only("the event has this trigger already; remove the repeated line");
  if (write.says("Sort field")) return hint_only("add the field to vals=, or sort by hitcount");
  if (trigger.command.ends_with("_event") && trigger.parts.size() > 1) {
    const std::string event = trigger.parts[0].text() + "/" + trigger.parts[1].text();
    if (!write.event_exists(event)) return missing_event(event, trigger.parts[1].span(), write);
  }
  for (const auto& found :
       {explain_fields(fields_used(trigger), write), explain_variables(trigger, write),
        explain_synthetic(trigger, write), explain_fields(fields_compared(trigger.filter), write)}) {
    if (found) return *found;
  }
  return trigger.is_histogram() && !write.logged ? explain_histogram_syntax(trigger, write) : RefusalCause();
}

}  // namespace tracegate
