#include <fmt/format.h>

#include "probe/plan/trial_plan.h"

namespace tracegate {
namespace {

[[noreturn]] void refuse(const Span& span, const std::string& what) {
  throw ProbeRefused(
      span, fmt::format("refused: {}, and this kernel is shared with others", what),
      {"validate it in a guest, as with --kernel debian:6.12 or --kernel /boot/vmlinuz-RELEASE"});
}

class Confinement {
 public:
  explicit Confinement(std::string own_name) : own_name_(std::move(own_name)) {}

  void rewrite(Action& action) {
    if (action.kind == Action::Kind::look) return;
    if (is_definition_file(action.file)) return rewrite_definition(action);
    TracefsPath path = TracefsPath::parse(action.file);
    const std::string event = own_event(path.event);
    if (event.empty() || !path.buffer.empty()) {
      refuse(action.file_span, fmt::format("{} is not the recipe's own to change", action.file));
    }
    if (path.leaf == "trigger") rewrite_trigger(action.text);
    action.file = TracefsPath{"instances/" + own_name_, event, path.leaf}.file();
  }

 private:
  // Our name for one of the recipe's events or groups, or "".
  std::string own_event(const std::string& pattern) const {
    for (const auto& [event, renamed] : renamed_) {
      if (event == pattern) return renamed;
      // All synthetic events are in one group, with everyone else's.
      if (pattern == event.substr(0, event.find('/')) + "/*" && !event.starts_with("synthetic/")) {
        return renamed.substr(0, renamed.find('/')) + "/*";
      }
    }
    return "";
  }

  void rename_in(SourcedText& text, std::size_t from) const {
    for (const auto& [event, renamed] : renamed_) {
      const Strings before = split(event, "/");
      const Strings after = split(renamed, "/");
      for (const char* divider : {".", ":", "/"}) {
        replace_word(text, from, join(before, divider), join(after, divider));
      }
      if (before[0] == "synthetic") replace_word(text, from, before[1], after[1]);
    }
  }

  static void replace_word(SourcedText& text, std::size_t from, const std::string& word,
                           const std::string& other) {
    const auto is_edge = [&](std::size_t at) {
      return at >= text.size() || contains(" .,:()", text.text().substr(at, 1));
    };
    for (std::size_t at = from; (at = text.text().find(word, at)) != std::string::npos; ++at) {
      if (is_edge(at - 1) && is_edge(at + word.size())) text.replace(at, word.size(), other);
    }
  }

  void rewrite_trigger(SourcedText& text) const {
    const Trigger trigger = parse_trigger(text);
    // A named histogram is shared by the whole kernel.
    for (const SourcedText& part : trigger.parts) {
      if (part.text().starts_with("name=")) refuse(text.span(), "a named histogram may be someone else's");
    }
    if (!trigger.synthetic.empty() && own_event("synthetic/" + trigger.synthetic).empty()) {
      refuse(text.span(), fmt::format("the synthetic event {} is not the recipe's own", trigger.synthetic));
    }
    rename_in(text, trigger.is_histogram() ? std::min(text.text().find(":on"), text.size()) : 0);
  }

  void rewrite_definition(Action& action) {
    if (action.kind == Action::Kind::write)
      refuse(action.operator_span, "this would delete everyone's probes");
    const std::optional<Definition> definition = parse_definition(action.file, action.text);
    if (!definition) return;
    const bool is_synthetic = definition->kind == Definition::Kind::synthetic;
    std::string renamed = is_synthetic ? fmt::format("synthetic/{}_{}", definition->name, own_name_)
                                       : fmt::format("{}_{}/{}", own_name_, definition->group,
                                                     definition->name.empty() ? "probe" : definition->name);
    if (definition->is_removal) {
      const auto own = std::ranges::find_if(renamed_, [&](const auto& entry) {
        return event_matches(entry.first, definition->group.empty() ? definition->name : definition->event());
      });
      if (own == renamed_.end())
        refuse(action.text.span(), "this removes a probe that is not the recipe's own");
      renamed = own->second;
    } else {
      renamed_[definition->event()] = renamed;
    }

    const std::string& text = action.text.text();
    const std::size_t start = text.find_first_not_of(" \t");
    const std::size_t end = std::min(text.find_first_of(" \t", start), text.size());
    const std::size_t colon = std::min(text.find(':', start), end);
    const bool is_bare = action.file == "synthetic_events";
    const std::string head = is_bare ? (definition->is_removal ? "!" : "") + split(renamed, "/").at(1)
                                     : text.substr(start, colon - start) + ":" + renamed;
    action.text.replace(start, end - start, head);
    if (definition->kind == Definition::Kind::event_probe) rename_in(action.text, start + head.size());
  }

  std::string own_name_;
  std::map<std::string, std::string> renamed_;
};

}  // namespace

std::vector<Action> confine(std::vector<Action> actions, const std::string& own_name) {
  Confinement confinement(own_name);
  for (Action& action : actions) confinement.rewrite(action);
  return actions;
}

}  // namespace tracegate
