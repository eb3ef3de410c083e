#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

struct btf;

namespace tracegate {

// A type in a Btf, which must outlive it. Typedefs and qualifiers are looked through.
class BtfType {
 public:
  enum class Kind { nothing, integer, pointer, record, array, function, other };
  struct Member;
  struct Parameter;

  BtfType(const btf* types, std::uint32_t id) : types_(types), id_(id) {}

  Kind kind() const;
  std::uint64_t size() const;
  bool is_signed() const;
  bool is_character() const { return kind() == Kind::integer && size() == 1; }
  // As C would spell it: "struct file *".
  std::string name() const;
  // Of a struct or union: "file". Otherwise empty.
  std::string tag() const;

  // What a pointer points to, an array holds or a function returns; of a named function, its type.
  BtfType target() const;
  // Those of anonymous structs and unions count as the record's own. A section's are its variables.
  std::vector<Member> members() const;
  std::optional<Member> member(std::string_view name) const;
  // A variadic function's last is of kind `nothing`.
  std::vector<Parameter> parameters() const;

 private:
  std::uint32_t plain_id() const;

  const btf* types_;
  std::uint32_t id_;
};

struct BtfType::Member {
  std::string name;
  BtfType type;
  std::uint64_t bit_offset = 0;
  unsigned bits = 0;  // of a bit field, else 0

  std::uint64_t offset() const { return bit_offset / 8; }
};

struct BtfType::Parameter {
  std::string name;
  BtfType type;
};

// The type information of a kernel, or of one module on top of its kernel's.
class Btf {
 public:
  // Nothing if the data is empty or damaged.
  static std::optional<Btf> parse(std::string_view data, const Btf* kernel = nullptr);

  std::optional<BtfType> function(const std::string& name) const;
  // Most kernels describe only their per-CPU variables.
  std::optional<BtfType> variable(const std::string& name) const;
  std::optional<BtfType> record(const std::string& name) const;
  // The function that a raw tracepoint calls. Its first parameter is the tracer's own.
  std::optional<BtfType> tracepoint(const std::string& name) const;
  std::optional<BtfType> type(std::uint32_t id) const;
  std::vector<BtfType> records() const;
  Strings variable_names() const;
  // One of its strings, such as a line of source.
  std::string text_at(std::uint32_t offset) const;

 private:
  std::shared_ptr<btf> types_;
};

// "ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)"
std::string declaration_of(const BtfType& function, std::string_view name);

}  // namespace tracegate
