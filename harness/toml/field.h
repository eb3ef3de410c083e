#pragma once

// Typed reading of TOML, in which every fault points to its line and column.
//
// The TOML library is slow to compile, so one file turns its tree into ours, and the rest sees only that.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "toml/toml_tree.h"

namespace tracegate {

// Reads one value of a TOML file as the type that it should have. Every fault throws an InputError that
// underlines it. The file and the tree must outlive the Field.
class Field {
 public:
  // The hint for a key that is known in some other table, else empty.
  using KeyHint = std::function<std::string(const std::string& key)>;

  Field(const TextFile& file, const TomlNode& node) : file_(&file), node_(&node) {}

  const TomlNode& node() const { return *node_; }
  const std::string& key() const { return node_->key; }

  bool flag() const;
  // From 1 to `most`.
  std::int64_t count(std::int64_t most) const;
  // Finite and not negative; whole or not.
  double number() const;
  const std::string& text_or_empty() const;
  const std::string& text() const;
  // A text that is one of `choices`. `noun` says what they are: "unknown NOUN 'x'".
  const std::string& choice(std::string_view noun, const Strings& choices) const;

  // The elements of an array that is meant to hold strings.
  std::vector<Field> list() const;
  // The elements of an array of tables.
  std::vector<Field> tables() const;

  // These three read a table.
  std::vector<Field> entries() const;
  std::optional<Field> find(std::string_view key) const;
  // `place` ends the message: "unknown key 'x' in [workload]".
  void allow_only(const Strings& keys, std::string_view place, const KeyHint& misplaced) const;

  [[noreturn]] void fail(std::string message, std::string hint = {}) const;
  [[noreturn]] void fail_at_key(std::string message, std::string hint = {}) const;
  // "'KEY' must be EXPECTED, not a string".
  [[noreturn]] void fail_type(std::string_view expected, std::string hint = {}) const;

 private:
  std::vector<Field> children() const;
  std::string subject() const;

  const TextFile* file_;
  const TomlNode* node_;
  bool is_element_ = false;
};

}  // namespace tracegate
