#include "probe/plan/trial_plan.h"

namespace tracegate {
namespace {

using Buffer = TracingState::Buffer;

std::vector<SourcedText> functions_of(const TracingState& state, const std::string& event) {
  std::vector<SourcedText> functions;
  for (const Definition& definition : state.definitions) {
    if (definition.event() == event && definition.is_on_function()) functions.push_back(definition.target);
  }
  return functions;
}

SourcedText filter_of(const Buffer& buffer, const std::string& event) {
  for (const auto& [pattern, filter] : buffer.filters) {
    if (event_matches(event, pattern) || event_matches(pattern, event)) return filter;
  }
  return {};
}

bool feeds_another(const Trigger& trigger, const Buffer& buffer) {
  for (const auto& [event, other] : buffer.triggers) {
    for (const std::string& variable : trigger.variables) {
      if (is_one_of(variable, other.references) && !is_one_of(variable, other.variables)) return true;
    }
  }
  return !trigger.synthetic.empty();
}

// The recipe's own events are told apart even where it enables them as a group.
void add_record_sinks(const TracingState& state, const std::string& name, const Buffer& buffer,
                      std::vector<Sink>& sinks) {
  const auto add = [&](const std::string& event, const Span& span) {
    const auto same = [&](const Sink& sink) { return sink.buffer == name && sink.event == event; };
    if (std::ranges::any_of(sinks, same)) return;
    sinks.push_back({.name = event,
                     .buffer = name,
                     .event = event,
                     .span = span,
                     .filter = filter_of(buffer, event),
                     .functions = functions_of(state, event)});
  };
  for (const TracingState::Enabled& enabled : buffer.enabled) {
    bool is_own = false;
    for (const Definition& definition : state.definitions) {
      if (!event_matches(definition.event(), enabled.event) || enabled.event == "*/*") continue;
      add(definition.event(), definition.span());
      is_own = true;
    }
    if (!is_own) add(enabled.event, enabled.span);
  }
}

void add_trigger_sinks(const TracingState& state, const std::string& name, const Buffer& buffer,
                       std::vector<Sink>& sinks) {
  std::map<std::string, std::size_t> histograms;
  for (const auto& [event, trigger] : buffer.triggers) {
    sinks.push_back({.kind = trigger.is_histogram() ? Sink::Kind::histogram : Sink::Kind::action,
                     .name = event + " " + trigger.command,
                     .buffer = name,
                     .event = event,
                     .span = trigger.line.span(),
                     .trigger = trigger,
                     .position = trigger.is_histogram() ? histograms[event]++ : 0,
                     .filter = trigger.filter,
                     .functions = functions_of(state, event),
                     .only_feeds = feeds_another(trigger, buffer)});
  }
}

void add_function_sinks(const std::string& name, const Buffer& buffer, std::vector<Sink>& sinks) {
  if (!buffer.tracer.empty()) {
    sinks.push_back({.kind = Sink::Kind::tracer,
                     .name = buffer.tracer.text(),
                     .buffer = name,
                     .event = "ftrace/*",
                     .span = buffer.functions.empty() ? buffer.tracer.span() : buffer.functions[0].span(),
                     .functions = buffer.functions});
  }
  if (buffer.commands.empty()) return;
  Sink sink{.kind = Sink::Kind::action,
            .name = "filter commands",
            .buffer = name,
            .event = "ftrace/function",
            .span = buffer.commands[0].span()};
  for (const SourcedText& command : buffer.commands)
    sink.functions.push_back(command.substr(0, command.text().find(':')));
  sinks.push_back(sink);
}

bool is_used(const TracingState& state, const std::string& event) {
  for (const auto& [name, buffer] : state.buffers) {
    for (const TracingState::Enabled& enabled : buffer.enabled) {
      if (event_matches(event, enabled.event) || event_matches(enabled.event, event)) return true;
    }
    for (const TracingState::Triggered& triggered : buffer.triggers) {
      if (event_matches(triggered.event, event)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Sink> sinks_of(const TracingState& state) {
  std::vector<Sink> sinks;
  for (const auto& [name, buffer] : state.buffers) {
    add_record_sinks(state, name, buffer, sinks);
    add_trigger_sinks(state, name, buffer, sinks);
    add_function_sinks(name, buffer, sinks);
  }
  return sinks;
}

std::vector<Action> missing_switches(const TracingState& state, const std::string& buffer) {
  std::vector<Action> switches;
  TracingState planned = state;
  const auto add = [&](const TracefsPath& path, std::string_view value, const Span& span) {
    switches.push_back({.kind = Action::Kind::write, .file = path.file(), .file_span = span});
    switches.back().text.append(value, {span.line, span.column});
    planned.apply(switches.back());
  };
  for (const auto& [name, own] : state.buffers) {
    for (const auto& [event, filter] : own.filters) {
      if (!is_used(planned, event)) add({name, event, "enable"}, "1", filter.span());
    }
    if (own.tracer.empty() && !own.functions.empty()) {
      add({name, "", "current_tracer"}, own.has_graph_roots ? "function_graph" : "function",
          own.functions[0].span());
    }
  }
  for (const Definition& definition : state.definitions) {
    if (is_used(planned, definition.event())) continue;
    // A synthetic event shows in the buffer whose trigger generates it.
    std::string place = buffer;
    for (const auto& [name, own] : state.buffers) {
      for (const TracingState::Triggered& triggered : own.triggers) {
        if (!definition.name.empty() && triggered.trigger.synthetic == definition.name) place = name;
      }
    }
    add({place, definition.event(), "enable"}, "1", definition.span());
  }
  return switches;
}

}  // namespace tracegate
