#include "probe/plan/tracing_state.h"

#include <fmt/format.h>

namespace tracegate {
namespace {

using Buffer = TracingState::Buffer;

bool lists_functions(std::string_view leaf) {
  return leaf == "set_ftrace_filter" || leaf == "set_graph_function";
}

void switch_events(Buffer& buffer, const std::string& pattern, bool on, const Span& span) {
  std::erase_if(buffer.enabled, [&](const auto& enabled) { return event_matches(enabled.event, pattern); });
  if (on) buffer.enabled.push_back({pattern, span});
}

void apply_set_event(Buffer& buffer, const Action& action) {
  if (action.kind == Action::Kind::write) buffer.enabled.clear();
  for (const SourcedText& word : action.text.split()) {
    const bool off = word.text().starts_with('!');
    std::string pattern = word.text().substr(off ? 1 : 0);
    if (pattern.starts_with(':')) pattern.insert(pattern.begin(), '*');
    if (pattern.ends_with(':')) pattern += "*";
    std::ranges::replace(pattern, ':', '/');
    switch_events(buffer, pattern, !off, word.span());
  }
}

void apply_trigger(Buffer& buffer, const std::string& event, const Action& action) {
  const Trigger trigger = parse_trigger(action.text);
  // `>` removes the event's histograms, though not its other triggers.
  if (action.kind == Action::Kind::write) {
    std::erase_if(buffer.triggers, [&](const TracingState::Triggered& old) {
      return old.event == event && old.trigger.is_histogram();
    });
  }
  const auto is_same = [&](const TracingState::Triggered& old) {
    return old.event == event && old.trigger.command == trigger.command &&
           std::ranges::equal(old.trigger.keys, trigger.keys, {}, &SourcedText::text, &SourcedText::text);
  };
  if (trigger.is_removal) std::erase_if(buffer.triggers, is_same);
  if (trigger.is_removal || trigger.command.empty()) return;

  // These address a histogram that is there, which keeps its place in the event's `hist` file.
  const bool steers = trigger.has_flag("pause") || trigger.has_flag("cont") || trigger.has_flag("continue") ||
                      trigger.has_flag("clear");
  const auto same = std::ranges::find_if(buffer.triggers, is_same);
  if (steers && same != buffer.triggers.end()) {
    same->trigger = trigger;
  } else {
    buffer.triggers.push_back({event, trigger});
  }
}

void apply_function_list(Buffer& buffer, const std::string& leaf, const Action& action) {
  if (action.kind == Action::Kind::write && leaf == "set_ftrace_filter" && !buffer.has_graph_roots)
    buffer.functions.clear();
  for (const SourcedText& word : action.text.split()) {
    const bool is_command = contains(word.text(), ":") && !contains(word.text(), ":mod:");
    std::vector<SourcedText>& list = is_command ? buffer.commands : buffer.functions;
    if (word.text().starts_with('!')) {
      // A command may be removed with a count after it.
      const std::string removed = word.text().substr(1);
      std::erase_if(list, [&](const SourcedText& old) {
        return is_command ? removed.starts_with(old.text())
                          : removed == old.text() || matches_glob(old.text(), removed);
      });
    } else {
      list.push_back(word);
      buffer.has_graph_roots = buffer.has_graph_roots || leaf == "set_graph_function";
    }
  }
}

bool is_wiped_by(const Definition& definition, std::string_view file) {
  return file == "dynamic_events" ||
         (file == "kprobe_events" && definition.kind == Definition::Kind::kprobe) ||
         (file == "uprobe_events" && definition.kind == Definition::Kind::uprobe) ||
         (file == "synthetic_events" && definition.kind == Definition::Kind::synthetic);
}

}  // namespace

bool TracingState::Buffer::has_trigger(const std::string& command) const {
  return std::ranges::any_of(triggers,
                             [&](const Triggered& one) { return one.trigger.command == command; }) ||
         std::ranges::any_of(commands,
                             [&](const SourcedText& one) { return contains(one.text(), ":" + command); });
}

std::optional<Remark> TracingState::define(const Action& action) {
  std::optional<Remark> warning;
  const std::optional<Definition> definition = parse_definition(action.file, action.text);
  if (action.kind == Action::Kind::write) {
    std::erase_if(definitions, [&](const Definition& old) {
      if (!is_wiped_by(old, action.file)) return false;
      if (definition) {
        warning = {action.operator_span,
                   fmt::format("this also deletes {}, from line {}", old.event(), old.line.span().line),
                   {"append with >>"}};
      }
      return true;
    });
  }
  if (!definition) return warning;
  if (definition->is_removal) {
    std::erase_if(definitions, [&](const Definition& old) {
      return (definition->name.empty() || old.name == definition->name) &&
             (definition->group.empty() || old.group == definition->group);
    });
    return warning;
  }
  for (const Definition& old : definitions) {
    if (old.event() != definition->event() || old.line.span().line == definition->line.span().line) continue;
    warning = {
        definition->line.span(),
        fmt::format(
            "{} is also defined on line {}: the kernel merges the two, and their hits are counted as one",
            old.event(), old.line.span().line)};
  }
  definitions.push_back(*definition);
  return warning;
}

std::optional<Remark> TracingState::apply(const Action& action) {
  const TracefsPath path = TracefsPath::parse(action.file);
  if (action.kind == Action::Kind::remove_folder) buffers.erase(path.buffer);
  if (action.kind != Action::Kind::write && action.kind != Action::Kind::append) return std::nullopt;
  if (is_definition_file(action.file)) return define(action);

  Buffer& buffer = buffers[path.buffer];
  const SourcedText text = action.text.trimmed();
  const bool is_off = text.empty() || text.text() == "0";
  if (!path.event.empty()) {
    if (path.leaf == "enable" && !text.empty()) switch_events(buffer, path.event, !is_off, action.file_span);
    if (path.leaf == "trigger") apply_trigger(buffer, path.event, action);
    if (path.leaf == "filter" && is_off) buffer.filters.erase(path.event);
    if (path.leaf == "filter" && !is_off) buffer.filters[path.event] = text;
  } else if (path.leaf == "set_event") {
    apply_set_event(buffer, action);
  } else if (lists_functions(path.leaf)) {
    apply_function_list(buffer, path.leaf, action);
  } else if (path.leaf == "current_tracer") {
    buffer.tracer = text.text() == "nop" ? SourcedText() : text;
  } else if (path.leaf == "tracing_on") {
    buffer.switched_off = text.text() == "0" ? std::optional(text.span()) : std::nullopt;
  } else if (path.leaf == "set_event_pid" || path.leaf == "set_ftrace_pid") {
    buffer.pid_filter = text.empty() ? std::nullopt : std::optional(text.span());
  } else if (path.leaf.ends_with("buffer_size_kb")) {
    buffer.sized = text.span();
  }
  return std::nullopt;
}

Effect effect_of(const Action& action) {
  if (action.kind == Action::Kind::remove_folder) return Effect::disarms;
  if (action.kind == Action::Kind::look || action.kind == Action::Kind::make_folder) return Effect::neither;
  const TracefsPath path = TracefsPath::parse(action.file);
  const bool sets_up = is_definition_file(action.file) || !path.event.empty() || lists_functions(path.leaf) ||
                       path.leaf == "set_event" || path.leaf == "current_tracer";
  if (!sets_up) return Effect::neither;
  const std::string_view text = trim(action.text.text());
  const bool takes_down =
      text.empty() || text == "0" || text == "nop" || text.starts_with('!') || text.starts_with("-:");
  return takes_down ? Effect::disarms : Effect::arms;
}

}  // namespace tracegate
