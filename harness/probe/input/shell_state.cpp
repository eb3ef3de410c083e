#include "probe/input/shell_state.h"

namespace tracegate {
namespace {

// Stands for any folder that is known only to lie outside tracefs.
constexpr const char* home = "/~";

bool is_top(const Place& place) {
  return place.kind == Place::Kind::tracefs && place.file.empty();
}

}  // namespace

void ShellState::assign(const std::string& name, Word value, const Places& places, bool certain) {
  const auto old = variables.find(name);
  if (certain || (is_top(places.locate(value, {})) &&
                  (old == variables.end() || is_top(places.locate(old->second.value, {}))))) {
    variables[name].value = std::move(value);
  } else {
    forget(name, value.span, "that depends on a condition, a loop or a function");
  }
}

void ShellState::forget(const std::string& name, const Span& span, std::string why) {
  variables[name].value = Word::computed({span, std::move(why)});
}

void ShellState::change_directory(const Words& command, const Places& places, bool certain) {
  const Word& path = command.back();
  const Place place = places.locate(path, directory);
  Directory next{.lost = true};
  if (command[0].str() == "popd" && !pushed.empty()) {
    next = pushed.back();
    pushed.pop_back();
  } else if (path.str() == "-") {
    next = previous;
  } else if (command.size() == 1 || (place.kind == Place::Kind::elsewhere && place.file.empty())) {
    next = {home};
  } else if (place.kind != Place::Kind::unknown) {
    next = {places.absolute(path, directory)};
  } else if (path.find(Doubt::Kind::unset) != nullptr || place.resembles_tracefs) {
    throw Unclear(place.why_unknown);
  }
  const Word here{.text = SourcedText::at(directory.path, {})};
  const bool from_top = !directory.lost && (directory.path.empty() || is_top(places.locate(here, {})));
  if (!certain && !(from_top && is_top(place))) next = {.lost = true};

  if (command[0].str() == "pushd") pushed.push_back(directory);
  if (next.path != directory.path) previous = directory;
  directory = next;
  if (next.lost || next.path == home) return forget("PWD", path.span, "cannot tell where this leads");
  Word shown{.span = path.span};
  shown.text.append(next.path.empty() ? places.absolute({}, next) : next.path,
                    {path.span.line, path.span.column});
  variables["PWD"].value = std::move(shown);
}

}  // namespace tracegate
