#include <utility>

#include "arch/architecture.h"
#include "base/programs.h"
#include "probe/diagnose/evidence.h"
#include "probe/input/shell_syntax.h"
#include "tracer/bpf/programs.h"

namespace tracegate {
namespace {

// `kind` and `place` are the two halves of a libbpf section or of a bpftrace attach point.
Sink sink_at(std::string_view kind, const SourcedText& place, char divider) {
  Sink sink{.kind = Sink::Kind::program, .span = place.span()};
  const std::vector<SourcedText> parts = place.split(std::string(1, divider));
  if (parts.empty()) return sink;
  kind = kind.substr(0, kind.find('.'));
  if (is_one_of(kind,
                {"kprobe", "kretprobe", "fentry", "fexit", "k", "kr", "kfunc", "kretfunc", "f", "fr"})) {
    sink.functions = {parts.back().substr(0, parts.back().text().find('+'))};
  } else if (is_one_of(kind, {"ksyscall", "kretsyscall"})) {
    sink.functions.emplace_back().append(architecture().calls.syscall_prefix + place.text(),
                                         place.position(0));
  } else if (is_one_of(kind, {"tracepoint", "tp", "t"}) && parts.size() == 2) {
    sink.event = parts[0].text() + "/" + parts[1].text();
  } else if (is_one_of(kind, {"raw_tracepoint", "raw_tp", "tp_btf", "rawtracepoint"})) {
    sink.event = "*/" + parts.back().text();
  }
  return sink;
}

std::vector<Sink> object_sinks(const fs::path& object) {
  std::vector<Sink> sinks;
  try {
    for (const ProgramRuns& program : list_programs(object)) {
      const std::size_t slash = std::min(program.section.find('/'), program.section.size());
      const SourcedText place = SourcedText::at(program.section, {}).substr(slash + 1);
      sinks.push_back(sink_at(program.section.substr(0, slash), place, '/'));
      sinks.back().name = program.name;
    }
  } catch (const BpfRefused&) {
    // The trial will be refused in the same way, and say why.
  }
  return sinks;
}

// The offset of the last character of the comment, directive or string at `at`; `at` if none starts there.
std::size_t end_of_opaque(const std::string& text, std::size_t at, bool in_braces) {
  std::size_t last = at;
  if (text.compare(at, 2, "//") == 0 || text[at] == '#') {
    last = text.find('\n', at);
  } else if (text.compare(at, 2, "/*") == 0) {
    last = std::min(text.find("*/", at + 2), text.size()) + 1;
  } else if (text[at] == '"' && in_braces) {
    for (++last; last < text.size() && text[last] != '"'; ++last) {
      if (text[last] == '\\') ++last;
    }
  }
  return std::min(last, text.size() - 1);
}

// Attach points stand outside all braces and comments.
std::vector<SourcedText> attach_points(const SourcedText& script) {
  const std::string& text = script.text();
  SourcedText outside;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const std::size_t last = end_of_opaque(text, at, depth > 0); last > at) {
      outside.append(" ", script.position(at));
      at = last;
      continue;
    }
    depth += text[at] == '{' ? 1 : 0;
    depth == 0 ? outside.append(script.substr(at, 1)) : outside.append(" ", script.position(at));
    depth -= text[at] == '}' ? 1 : 0;
  }
  std::vector<SourcedText> points = outside.split(" \t\n,");
  // A predicate may have colons too, but no provider before them.
  std::erase_if(points, [](const SourcedText& word) {
    const std::size_t provider = name_length(word.text());
    return provider == 0 || word.text()[provider] != ':';
  });
  return points;
}

void add_script_files(const SourcedText& script, NamesUsed& names) {
  for (const SourcedText& point : attach_points(script)) {
    const Strings parts = split(point.text(), ":");
    if (parts.size() > 2 && is_one_of(parts[0], {"uprobe", "uretprobe", "u", "ur", "usdt", "U"}))
      names.files.push_back(parts[1]);
  }
}

void add_definition(const Definition& definition, NamesUsed& names) {
  const std::string& target = definition.target.text();
  if (target.empty()) return;
  if (!definition.module.empty()) {
    names.modules.push_back(definition.module);
  } else if (definition.is_on_function()) {
    names.functions.push_back(target);
  } else if (definition.kind == Definition::Kind::uprobe) {
    names.files.push_back(target);
  } else {
    names.events.push_back(definition.target_event());
  }
}

void add_state(const TracingState& state, NamesUsed& names) {
  for (const Definition& definition : state.definitions) add_definition(definition, names);
  const auto add_event = [&](const std::string& event) {
    const auto is_it = [&](const Definition& own) { return event_matches(own.event(), event); };
    // The events of `perf probe` get their names only when a kernel is at hand.
    if (std::ranges::none_of(state.definitions, is_it) && !event.starts_with("probe")) {
      names.events.push_back(event);
    }
  };
  for (const auto& [name, buffer] : state.buffers) {
    for (const auto& [event, filter] : buffer.filters) add_event(event);
  }
  for (const Sink& sink : sinks_of(state)) {
    if (!sink.event.starts_with("ftrace/")) {
      add_event(sink.event);
      continue;
    }
    for (const SourcedText& function : sink.functions) names.functions.push_back(function.text());
  }
}

}  // namespace

std::vector<Sink> program_sinks(const Probe& probe) {
  if (probe.form == Probe::Form::bpf_object) return object_sinks(probe.object);
  std::vector<Sink> sinks;
  for (const SourcedText& point : attach_points(probe.script)) {
    const std::size_t colon = point.text().find(':');
    sinks.push_back(sink_at(point.text().substr(0, colon), point.substr(colon + 1), ':'));
    sinks.back().name = point.text();
  }
  return sinks;
}

NamesUsed names_used(const Probe& probe) {
  NamesUsed names{.modules = probe.modules};
  for (const Sink& sink : program_sinks(probe)) {
    if (!sink.event.empty()) names.events.push_back(sink.event);
    for (const SourcedText& function : sink.functions) names.functions.push_back(function.text());
  }
  add_script_files(probe.script, names);

  TracingState state;
  for (const Action& action : probe.actions) {
    if (action.kind != Action::Kind::perf_probe) {
      if (effect_of(action) == Effect::arms) state.apply(action);
    } else if (!action.perf.binary.empty()) {
      names.files.push_back(action.perf.binary.text());
    } else if (!action.perf.module.empty()) {
      names.modules.push_back(action.perf.module.text());
    } else {
      append(names.functions, split(action.perf.function.text(), "|"));
    }
    // A later `>` may wipe this, so each action's names are taken as it comes.
    add_state(std::exchange(state, {.definitions = state.definitions}), names);
  }
  for (std::string& function : names.functions) {
    if (const std::size_t mark = function.find(":mod:"); mark != std::string::npos) {
      names.modules.push_back(std::exchange(function, "").substr(mark + 5));
    }
  }
  return names;
}

std::vector<fs::path> files_of(const Probe& probe) {
  std::vector<fs::path> files;
  if (!probe.object.empty()) files.push_back(probe.object);
  for (const std::string& file : probe.expect.files) files.push_back(probe.folder / file);
  Strings named = names_used(probe).files;
  if (probe.form == Probe::Form::bpftrace) named.emplace_back("bpftrace");
  for (const std::string& name : named) {
    std::error_code ignored;
    if (fs::is_regular_file(probe.folder / name, ignored)) {
      files.push_back(probe.folder / name);
    } else if (const auto program = find_program(name, probe.folder)) {
      files.push_back(*program);
    }
  }
  return files;
}

}  // namespace tracegate
