#include "tracefs/trigger.h"

#include <cctype>

namespace tracegate {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// "onmatch(sched.sched_waking).trace(wlat,$d)" and "onmatch(...).wlat($d)" both generate wlat.
std::string synthetic_of(std::string_view action) {
  const std::size_t dot = action.find(").");
  if (dot == std::string_view::npos) return "";
  const Strings words = split(action.substr(dot + 2), "(), ");
  if (words.empty() || words[0] == "save" || words[0] == "snapshot") return "";
  return words[0] == "trace" && words.size() > 1 ? words[1] : words[0];
}

void read_histogram_part(const SourcedText& part, Trigger& trigger) {
  const std::string& text = part.text();
  for (const std::string& piece : split(text, "(),=+-*/ ")) {
    if (contains(piece, "$")) trigger.references.push_back(piece.substr(piece.find('$') + 1));
  }
  if (contains(text, "(")) {
    if (std::string event = synthetic_of(text); !event.empty()) trigger.synthetic = std::move(event);
    return;
  }
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return;
  const std::string key = text.substr(0, equals);
  if (is_one_of(key, {"key", "keys"})) {
    trigger.keys = part.substr(equals + 1).split(",");
  } else if (is_one_of(key, {"val", "vals", "values"})) {
    trigger.values = part.substr(equals + 1).split(",");
  } else if (!is_one_of(key, {"sort", "size", "name", "clock"})) {
    for (const std::string& assignment : split(text, ",")) {
      trigger.variables.push_back(assignment.substr(0, assignment.find('=')));
    }
  }
}

// The first run of letters, digits and '_' that starts with no digit and is in no quotes; empty if none.
SourcedText first_identifier(const SourcedText& text) {
  const std::string& raw = text.text();
  for (std::size_t start = 0; start < raw.size();) {
    std::size_t end = start + 1;
    if (raw[start] == '"' || raw[start] == '\'') {
      end = std::min(raw.find(raw[start], end), raw.size()) + 1;
    } else if (is_word_character(raw[start])) {
      while (end < raw.size() && is_word_character(raw[end])) ++end;
      if (std::isdigit(static_cast<unsigned char>(raw[start])) == 0) return text.substr(start, end - start);
    }
    start = end;
  }
  return {};
}

}  // namespace

bool Trigger::has_flag(std::string_view flag) const {
  return std::ranges::any_of(parts, [&](const SourcedText& part) { return part.text() == flag; });
}

Trigger parse_trigger(const SourcedText& line) {
  Trigger trigger{.line = line};
  SourcedText rest = line.trimmed();
  trigger.is_removal = rest.text().starts_with('!');
  if (trigger.is_removal) rest = rest.substr(1);
  if (const std::size_t condition = rest.text().find(" if "); condition != std::string::npos) {
    trigger.filter = rest.substr(condition + 4).trimmed();
    rest = rest.substr(0, condition);
  }
  for (const SourcedText& part : rest.split(":")) {
    if (trigger.command.empty()) {
      trigger.command = part.trimmed().text();
    } else {
      trigger.parts.push_back(part.trimmed());
      if (trigger.is_histogram()) read_histogram_part(trigger.parts.back(), trigger);
    }
  }
  return trigger;
}

std::vector<SourcedText> fields_compared(const SourcedText& filter) {
  std::vector<SourcedText> fields;
  for (std::size_t start = 0; start < filter.size();) {
    const std::size_t end =
        std::min({filter.text().find("&&", start), filter.text().find("||", start), filter.size()});
    const SourcedText field = first_identifier(filter.substr(start, end - start));
    if (!field.empty()) fields.push_back(field);
    start = end + 2;
  }
  return fields;
}

}  // namespace tracegate
