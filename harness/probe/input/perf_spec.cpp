#include <fmt/format.h>

#include <cctype>

#include "probe/input/forms.h"

namespace tracegate {
namespace {

constexpr const char* grammar_hint =
    "a perf probe spec is [EVENT=]FUNCTION[+OFFSET|%return|:LINE|@FILE] [ARGUMENT ...]";

struct Option {
  enum class Role { add, binary, module, ignored_value, ignored, adds_nothing };
  char letter;
  std::string_view name;
  Role role;
};

const std::vector<Option>& options() {
  using enum Option::Role;
  static const std::vector<Option> all{{'a', "add", add},
                                       {'x', "exec", binary},
                                       {'m', "module", Option::Role::module},
                                       {'k', "vmlinux", ignored_value},
                                       {'s', "source", ignored_value},
                                       {0, "max-probes", ignored_value},
                                       {0, "symfs", ignored_value},
                                       {0, "filter", ignored_value},
                                       {'f', "force", ignored},
                                       {'v', "verbose", ignored},
                                       {'q', "quiet", ignored},
                                       {'n', "dry-run", ignored},
                                       {0, "no-inlines", ignored},
                                       {0, "demangle", ignored},
                                       {0, "no-demangle", ignored},
                                       {0, "demangle-kernel", ignored},
                                       {0, "externs", ignored},
                                       {0, "range", ignored},
                                       {'D', "definition", add},
                                       {'d', "del", adds_nothing},
                                       {'l', "list", adds_nothing},
                                       {'L', "line", adds_nothing},
                                       {'V', "vars", adds_nothing},
                                       {'F', "funcs", adds_nothing}};
  return all;
}

// Takes one option off the front of `word`, which has lost its dashes.
const Option& take_option(SourcedText& word, bool is_long) {
  const std::string name = word.text().substr(0, is_long ? word.text().find('=') : 1);
  Strings names;
  for (const Option& option : options()) {
    if (is_long ? name == option.name : name[0] == option.letter) {
      word = word.substr(name.size() + (is_long ? 1 : 0));
      return option;
    }
    names.push_back("--" + std::string(option.name));
  }
  const std::string written = (is_long ? "--" : "-") + name;
  throw Unclear(word.span(0, name.size()), fmt::format("unknown perf probe option '{}'", written),
                {suggest(written, names)});
}

[[noreturn]] void fail(const SourcedText& part, std::string_view problem) {
  throw Unclear(part.span(), fmt::format("'{}' {}", part.text(), problem), {grammar_hint});
}

// One of +OFFSET, %return, :LINE, @FILE and ;PATTERN.
void read_suffix(const SourcedText& suffix, PerfSpec& spec) {
  const char sign = suffix.text()[0];
  const std::string value = suffix.text().substr(1);
  if (sign == '+') {
    const auto offset = parse_number(value);
    if (!offset) fail(suffix, "is not an offset");
    spec.offset = *offset;
  } else if (sign == '%') {
    if (value != "return") fail(suffix, "is not %return");
    spec.on_return = true;
  } else {
    if (sign == ':' && !parse_unsigned(value)) fail(suffix, "is not a line number");
    if (value.empty()) fail(suffix, "has nothing after it");
    spec.names_source = true;
  }
}

PerfSpec read_spec(const SourcedText& whole, const Span& command) {
  PerfSpec spec{.whole = whole.trimmed(), .arguments = whole.split()};
  if (spec.arguments.empty()) throw Unclear(command, "this names no function to probe", {grammar_hint});
  SourcedText point = spec.arguments.front();
  spec.arguments.erase(spec.arguments.begin());

  if (const std::size_t equals = point.text().find_first_of("=;@+%");
      equals != npos && point.text()[equals] == '=') {
    if (equals == 0 || equals + 1 == point.size()) fail(point, "needs a name on each side of '='");
    spec.event = point.text().substr(0, equals);
    point = point.substr(equals + 1);
  }
  const std::string& text = point.text();
  // A marker that was compiled in: its colon parts provider and name.
  if (text.starts_with('%') || text.starts_with("sdt_")) {
    spec.function = point;
    return spec;
  }

  constexpr const char* signs = "+%:@;";
  std::size_t at = std::min(text.find_first_of(signs), text.size());
  spec.function = point.substr(0, at);
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_.*?[]!-/$|").find(static_cast<char>(c)) != npos;
  };
  const bool lacks_a_name = at == 0 ? text[0] != '@' : contains("|" + spec.function.text() + "|", "||");
  if (!std::ranges::all_of(spec.function.text(), in_name) || lacks_a_name) {
    fail(point, "is not a function");
  }
  const std::string extension = fs::path(spec.function.text()).extension();
  const bool is_file = is_one_of(extension, {".c", ".h", ".cc", ".cpp", ".rs", ".S"});
  if (is_file && at < text.size() && (text[at] == ':' || text[at] == ';')) spec.function = {};
  while (at < text.size()) {
    const std::size_t end =
        text[at] == ';' ? text.size() : std::min(text.find_first_of(signs, at + 1), text.size());
    read_suffix(point.substr(at, end - at), spec);
    at = end;
  }
  return spec;
}

}  // namespace

std::vector<Action> read_perf_probe(const std::vector<SourcedText>& arguments, const Span& command) {
  std::vector<Action> actions;
  SourcedText binary;
  SourcedText module;
  const auto add = [&](const SourcedText& text) {
    Action action{.kind = Action::Kind::perf_probe, .perf = read_spec(text, command)};
    action.text = action.perf.whole;
    action.file_span = action.operator_span = action.text.span();
    action.perf.binary = binary;
    action.perf.module = module;
    actions.push_back(std::move(action));
  };

  SourcedText loose;  // perf joins the words that belong to no option
  for (std::size_t next = 0; next < arguments.size();) {
    const SourcedText& argument = arguments[next++];
    const std::string& text = argument.text();
    if (text == "--") continue;
    if (!text.starts_with('-') || (!loose.empty() && text.find_first_of("0123456789") == 1)) {
      const bool is_target = loose.empty() && binary.empty() && module.empty() && text.starts_with('/') &&
                             text.find_first_of(":;") == npos;
      if (!loose.empty()) loose.append(" ", loose.position(npos));
      (!is_target ? loose : text.ends_with(".ko") ? module : binary).append(argument);
      continue;
    }
    const bool is_long = text.starts_with("--");
    for (SourcedText rest = argument.substr(is_long ? 2 : 1); !rest.empty();) {
      const Option::Role role = take_option(rest, is_long).role;
      if (role == Option::Role::adds_nothing) return actions;
      if (role == Option::Role::ignored) continue;
      if (rest.empty() && next == arguments.size())
        throw Unclear(argument.span(), "this option needs a value");
      const SourcedText value = rest.empty() ? arguments[next++] : rest;
      if (role == Option::Role::add) add(value);
      if (role == Option::Role::binary || role == Option::Role::module) {
        binary = role == Option::Role::binary ? value : SourcedText();
        module = role == Option::Role::module ? value : SourcedText();
      }
      break;
    }
  }
  if (!loose.empty() || actions.empty()) add(loose);
  // A target that comes after its only probe.
  if (actions.size() == 1) {
    actions[0].perf.binary = binary;
    actions[0].perf.module = module;
  }
  return actions;
}

}  // namespace tracegate
