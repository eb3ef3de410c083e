#include "tracefs/definition.h"

#include <fmt/format.h>

#include <array>

#include "base/files.h"

namespace tracegate {
namespace {

Definition::Kind kind_of(std::string_view file, char letter, std::string_view target) {
  if (file == "uprobe_events") return Definition::Kind::uprobe;
  if (letter == 'f') return Definition::Kind::fprobe;
  if (letter == 't') return Definition::Kind::tracepoint_probe;
  if (letter == 'e') return Definition::Kind::event_probe;
  return contains(target, "/") && file != "kprobe_events" ? Definition::Kind::uprobe
                                                          : Definition::Kind::kprobe;
}

std::string default_group(Definition::Kind kind) {
  constexpr std::array groups{"kprobes", "uprobes", "fprobes", "tracepoints", "eprobes", "synthetic"};
  return groups.at(static_cast<std::size_t>(kind));
}

std::string default_name(const Definition& definition) {
  const std::string& target = definition.target.text();
  const std::string symbol = definition.module.empty() ? target : definition.module + ":" + target;
  const std::string& offset_text = definition.offset.text();
  const std::uint64_t offset = parse_number(offset_text.substr(0, offset_text.find('('))).value_or(0);
  std::string name;
  if (definition.kind == Definition::Kind::uprobe) {
    const std::string file = fs::path(target).filename();
    name = fmt::format("p_{}_{:#x}", file.substr(0, file.find_first_of(".-_")), offset);
  } else if (definition.kind == Definition::Kind::fprobe) {
    name = symbol + (definition.on_return ? "__exit" : "__entry");
  } else if (definition.kind != Definition::Kind::kprobe) {
    name = target.substr(target.find_first_of("./") + 1);
  } else if (!parse_number(target)) {  // an address gives a name with a hash of it
    name = fmt::format("{}_{}_{}", definition.on_return ? 'r' : 'p', symbol, offset);
  }
  return replace_all(replace_all(name, ":", "_"), ".", "_");
}

void read_name(std::string_view text, Definition& definition) {
  const std::size_t divider = text.find_first_of("/.");
  if (divider != std::string_view::npos) definition.group = text.substr(0, divider);
  definition.name = text.substr(divider + 1);
}

void read_target(SourcedText target, Definition& definition) {
  if (const std::size_t suffix = target.text().find("%return"); suffix != std::string::npos) {
    definition.on_return = true;
    target.replace(suffix, std::string_view("%return").size(), "");
  }
  const bool is_uprobe = definition.kind == Definition::Kind::uprobe;
  if (const std::size_t mark = target.text().rfind(is_uprobe ? ':' : '+'); mark != std::string::npos) {
    definition.offset = target.substr(mark + 1);
    target = target.substr(0, mark);
  }
  if (const std::size_t colon = target.text().find(':'); colon != std::string::npos && !is_uprobe) {
    definition.module = target.text().substr(0, colon);
    target = target.substr(colon + 1);
  }
  definition.target = target;
}

}  // namespace

bool Definition::is_at_entry() const {
  return is_on_function() && !on_return && (offset.empty() || parse_number(offset.text()) == 0);
}

std::string Definition::target_event() const {
  return kind == Kind::tracepoint_probe ? "*/" + target.text() : join(split(target.text(), "./"), "/");
}

bool is_definition_file(std::string_view file) {
  return is_one_of(file, {"dynamic_events", "kprobe_events", "uprobe_events", "synthetic_events"});
}

std::optional<Definition> parse_definition(std::string_view file, const SourcedText& line) {
  const std::vector<SourcedText> words = line.substr(0, line.text().find('#')).split();
  if (words.empty()) return std::nullopt;
  Definition definition{.line = line};
  std::string_view head = words[0].text();
  definition.is_removal = head.starts_with('!') || head.starts_with("-:");
  if (head.starts_with('!')) head.remove_prefix(1);

  if (file == "synthetic_events" || head.starts_with("s:")) {
    definition.kind = Definition::Kind::synthetic;
    read_name(head.substr(head.find(':') + 1), definition);
    definition.group = default_group(Definition::Kind::synthetic);
    definition.arguments.assign(words.begin() + 1, words.end());
    return definition;
  }
  if (contains(head, ":")) read_name(head.substr(head.find(':') + 1), definition);
  if (definition.is_removal || words.size() < 2) return definition;

  definition.kind = kind_of(file, head[0], words[1].text());
  definition.on_return = head[0] == 'r';
  read_target(words[1], definition);
  const auto is_filter = [](const SourcedText& word) { return word.text() == "if"; };
  definition.arguments.assign(words.begin() + 2, std::find_if(words.begin() + 2, words.end(), is_filter));
  // An fprobe that fetches the return value is a return probe without saying so.
  if (definition.kind == Definition::Kind::fprobe && contains(line.text(), "$retval"))
    definition.on_return = true;
  if (definition.group.empty()) definition.group = default_group(definition.kind);
  if (definition.name.empty()) definition.name = default_name(definition);
  return definition;
}

}  // namespace tracegate
