#include "toml/field.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace tracegate {
namespace {

std::string_view type_name(const TomlNode& node) {
  if (node.is<TomlNode::Table>()) return "a table";
  if (node.is<TomlNode::Array>()) return "an array";
  if (node.is<TomlNode::Date>()) return "a date or time";
  if (node.is<bool>()) return "a boolean";
  if (node.is<std::int64_t>()) return "an integer";
  if (node.is<double>()) return "a decimal number";
  return "a string";
}

// Empty for any other type.
std::string_view string_in(const TomlNode& node) {
  const auto* text = std::get_if<std::string>(&node.value);
  return text != nullptr ? *text : std::string_view();
}

std::string unquote_hint(std::string_view text) {
  return fmt::format("write {}, without quotes", text);
}

}  // namespace

bool Field::flag() const {
  if (const auto* flag = std::get_if<bool>(&node_->value)) return *flag;
  const std::string text = to_lower(string_in(*node_));
  fail_type("true or false", text == "true" || text == "false" ? unquote_hint(text) : "");
}

std::int64_t Field::count(std::int64_t most) const {
  const auto* count = std::get_if<std::int64_t>(&node_->value);
  if (count == nullptr) {
    fail_type("an integer", parse_unsigned(string_in(*node_)) ? unquote_hint(string_in(*node_)) : "");
  }
  if (*count < 1) fail(fmt::format("'{}' must be at least 1", key()));
  if (*count > most) fail(fmt::format("'{}' must be at most {}", key(), most));
  return *count;
}

double Field::number() const {
  double number = 0;
  if (const auto* integer = std::get_if<std::int64_t>(&node_->value)) {
    number = static_cast<double>(*integer);
  } else if (const auto* real = std::get_if<double>(&node_->value)) {
    number = *real;
  } else {
    const auto quantity = parse_quantity(string_in(*node_));
    fail_type("a number", quantity && quantity->unit.empty() ? unquote_hint(string_in(*node_)) : "");
  }
  if (!std::isfinite(number) || number < 0) fail(fmt::format("'{}' must be a number from 0 up", key()));
  return number;
}

const std::string& Field::text_or_empty() const {
  const auto* text = std::get_if<std::string>(&node_->value);
  if (text == nullptr) fail_type("a string");
  // A system call would take it for the end of the string.
  if (text->find('\0') != std::string::npos) fail(fmt::format("'{}' must not hold a NUL character", key()));
  return *text;
}

const std::string& Field::text() const {
  const std::string& text = text_or_empty();
  if (trim(text).empty()) fail(subject() + " must not be empty");
  return text;
}

const std::string& Field::choice(std::string_view noun, const Strings& choices) const {
  const std::string& word = text();
  if (is_one_of(word, choices)) return word;
  fail(fmt::format("unknown {} '{}'", noun, word), suggest(replace_all(word, "_", "-"), choices));
}

std::vector<Field> Field::list() const {
  if (node_->is<TomlNode::Array>()) return children();
  const std::string_view text = string_in(*node_);
  fail_type("an array of strings",
            text.empty() ? "" : fmt::format("write {} = [{}]", key(), toml_string(text)));
}

std::vector<Field> Field::tables() const {
  const std::string hint = fmt::format("start each {0} with [[{0}]], in double brackets", key());
  if (!node_->is<TomlNode::Array>()) fail_type("an array of tables", hint);
  std::vector<Field> elements = children();
  for (const Field& element : elements) {
    if (!element.node().is<TomlNode::Table>()) element.fail_type("a table", hint);
  }
  return elements;
}

std::vector<Field> Field::entries() const {
  if (node_->is<TomlNode::Table>()) return children();
  const bool double_brackets = trim(file_->line(node_->span.line)).starts_with("[[");
  fail_type("a table", double_brackets ? "write its header in single brackets" : "");
}

std::optional<Field> Field::find(std::string_view key) const {
  for (const Field& entry : entries()) {
    if (entry.key() == key) return entry;
  }
  return std::nullopt;
}

void Field::allow_only(const Strings& keys, std::string_view place, const KeyHint& misplaced) const {
  Faults faults;
  for (const Field& entry : entries()) {
    if (is_one_of(entry.key(), keys)) continue;
    std::string hint = nearest(entry.key(), keys) ? "" : misplaced(entry.key());
    if (hint.empty()) hint = suggest(entry.key(), keys);
    faults.attempt([&] { entry.fail_at_key(fmt::format("unknown key '{}' {}", entry.key(), place), hint); });
  }
  faults.raise_if_any();
}

void Field::fail(std::string message, std::string hint) const {
  file_->fail(node_->span, std::move(message), {std::move(hint)});
}

void Field::fail_at_key(std::string message, std::string hint) const {
  file_->fail(node_->key_span, std::move(message), {std::move(hint)});
}

void Field::fail_type(std::string_view expected, std::string hint) const {
  fail(fmt::format("{} must be {}, not {}", subject(), expected, type_name(*node_)), std::move(hint));
}

std::vector<Field> Field::children() const {
  std::vector<Field> fields;
  for (const TomlNode& child : node_->children) {
    fields.emplace_back(*file_, child).is_element_ = node_->is<TomlNode::Array>();
  }
  return fields;
}

std::string Field::subject() const {
  return fmt::format("{}'{}'", is_element_ ? "each element of " : "", key());
}

}  // namespace tracegate
