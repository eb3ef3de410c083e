#include "toml/toml_tree.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <utility>

namespace tracegate {
namespace {

Span span_of(const toml::source_region& region) {
  const toml::source_position begin = region.begin;
  const toml::source_position end = region.end;
  const bool one_line = end.line == begin.line && end.column > begin.column;
  return {begin.line, begin.column, one_line ? end.column - begin.column : std::string::npos};
}

// Without its children.
TomlNode node_of(const toml::node& source, std::string_view key, const Span& key_span) {
  TomlNode node{.span = span_of(source.source()), .key = std::string(key), .key_span = key_span};
  if (const auto* flag = source.as_boolean()) {
    node.value = flag->get();
  } else if (const auto* integer = source.as_integer()) {
    node.value = integer->get();
  } else if (const auto* real = source.as_floating_point()) {
    node.value = real->get();
  } else if (const auto* text = source.as_string()) {
    node.value = text->get();
  } else if (source.is_array()) {
    node.value = TomlNode::Array{};
  } else if (!source.is_table()) {
    node.value = TomlNode::Date{};
  }
  return node;
}

// toml++ sorts keys by name.
auto entries_in_file_order(const toml::table& table) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
  return entries;
}

void add_children(const toml::node& source, TomlNode& node) {
  if (const toml::table* table = source.as_table()) {
    for (const auto& [key, value] : entries_in_file_order(*table))
      add_children(*value, node.children.emplace_back(node_of(*value, key->str(), span_of(key->source()))));
  } else if (const toml::array* array = source.as_array()) {
    for (const toml::node& element : *array)
      add_children(element, node.children.emplace_back(node_of(element, node.key, node.key_span)));
  }
}

// For `tolerance = 5%` and `return = True`, of which toml++ says only which character it did not expect.
std::string bare_value_hint(std::string_view line, std::size_t column) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos || column <= equals + 1) return {};
  const std::string_view rest = line.substr(equals + 1);
  const std::string_view value = trim(rest.substr(0, rest.find('#')));
  const std::string lower = to_lower(value);
  if (lower == "true" || lower == "false") return value == lower ? "" : "write " + lower;
  const bool is_text = lower.find_first_of("abcdefghijklmnopqrstuvwxyz%") != std::string::npos;
  if (!is_text || value.find_first_of("\"'[]{}=") != std::string_view::npos) return {};
  return "text needs quotes: " + toml_string(value);
}

std::string syntax_hint(std::string_view message, std::string_view line, std::size_t column,
                        const Strings& table_arrays) {
  for (const std::string& name : table_arrays) {
    if (contains(message, "cannot redefine existing") && contains(message, "'" + name + "'")) {
      return fmt::format("start each {0} with [[{0}]], in double brackets", name);
    }
  }
  if (std::string hint = curly_quote_hint(line); !hint.empty()) return hint;
  if (contains(line, "\u00a0")) return "this line has a no-break space; write a plain one";
  const bool at_line_end = column > characters(line).size();
  if (at_line_end && contains(message, "string:")) return "the closing quote is missing";
  return bare_value_hint(line, column);
}

[[noreturn]] void fail_syntax(const TextFile& file, const toml::parse_error& error,
                              const Strings& table_arrays) {
  std::string_view message = error.description();
  const std::string_view prefix = "Error while parsing ";
  const bool has_context = message.starts_with(prefix);
  if (has_context) message.remove_prefix(prefix.size());

  const Span span{error.source().begin.line, error.source().begin.column};
  const std::string hint = syntax_hint(message, file.line(span.line), span.column, table_arrays);
  file.fail(span, fmt::format("invalid TOML{}{}", has_context ? " " : ": ", message), {hint});
}

// The length of the string or comment that starts the text.
std::size_t opaque_length(std::string_view text) {
  if (text[0] == '#') return text.find('\n');
  const std::string triple(3, text[0]);
  const std::string_view quote = text.substr(0, text.starts_with(triple) ? 3 : 1);
  std::size_t at = quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote))
    at += text[at] == '\\' && quote[0] == '"' ? 2 : 1;
  // A long string may end in quotes of its own.
  return quote.size() == 3 ? text.find_first_not_of(quote[0], at) : at + 1;
}

// toml++ limits how deep values nest, but not keys, and would overflow its stack on a.a.a...
void check_key_depth(const TextFile& file) {
  constexpr std::size_t most_parts = 16;
  const std::string_view text = file.text;
  std::size_t parts = 1;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (contains("=,[]{}\n", {&c, 1})) parts = 1;
    if (c == '.' && ++parts > most_parts) {
      const auto line = static_cast<std::size_t>(std::count(text.begin(), text.begin() + at, '\n')) + 1;
      file.fail({.line = line, .column = 0}, "a key has more parts than the limit of 16");
    }
    at += contains("#'\"", {&c, 1}) ? std::min(opaque_length(text.substr(at)), text.size()) : 1;
  }
}

}  // namespace

TomlNode parse_toml(const TextFile& file, const Strings& table_arrays) {
  check_key_depth(file);
  try {
    TomlNode root{.span = {.line = 1, .length = 0}};
    add_children(toml::parse(file.text), root);
    return root;
  } catch (const toml::parse_error& error) {
    fail_syntax(file, error, table_arrays);
  }
}

std::string toml_string(std::string_view text) {
  const std::string escaped = replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
  return "\"" + replace_all(escaped, "\n", "\\n") + "\"";
}

}  // namespace tracegate
