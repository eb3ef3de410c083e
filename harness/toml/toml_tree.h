#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/text_file.h"

namespace tracegate {

// A TOML value and its place in the file, as plain data: toml++ is slow to compile, and stays behind this.
struct TomlNode {
  struct Array {};
  struct Table {};
  struct Date {};

  std::variant<Table, Array, Date, bool, std::int64_t, double, std::string> value;
  Span span;        // a table's is its header
  std::string key;  // an array's elements share its key
  Span key_span;
  std::vector<TomlNode> children;  // a table's entries or an array's elements, in the file's order

  template <typename Type>
  bool is() const {
    return std::holds_alternative<Type>(value);
  }
};

// Throws an InputError for bad syntax. `table_arrays` are the tables that are meant to be written
// [[like_this]], for the hint when they are not.
TomlNode parse_toml(const TextFile& file, const Strings& table_arrays);

// `text` as a TOML string, for hints.
std::string toml_string(std::string_view text);

}  // namespace tracegate
