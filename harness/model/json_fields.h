#pragma once

// Maps plain structs to JSON from one list of members each, so that reading and writing cannot disagree.
// The JSON library is slow to compile: include this from as few source files as possible.

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/error.h"
#include "model/checkup.h"
#include "model/names.h"

namespace tracegate::json {

using Json = nlohmann::ordered_json;

// Each struct has a `list_fields(MaybeConst<Struct> auto& self, auto& field)` in this namespace. `field` is a
// FieldWriter, for which `self` is const, or a FieldReader.
template <typename Self, typename Struct>
concept MaybeConst = std::is_same_v<std::remove_const_t<Self>, Struct>;

template <typename Value>
Json write(const Value& value);
template <typename Value>
void read(const Json& json, Value& value);

template <typename Value, template <typename...> class Template>
inline constexpr bool is_a = false;
template <template <typename...> class Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

class FieldWriter {
 public:
  explicit FieldWriter(Json& object) : object_(object) {}

  void operator()(const char* key, const auto& value) { object_[key] = write(value); }
  // A member that is left out while it is empty.
  void sparse(const char* key, const auto& value) {
    Json json = write(value);
    // An optional table that is set says something even with no members, as `cgroup = true` does.
    const bool is_set = is_a<std::remove_cvref_t<decltype(value)>, std::optional> && json.is_object();
    if (is_set || (!json.empty() && json != Json("") && json != false)) object_[key] = std::move(json);
  }
  // A member that is there for readers of the file, and is not read back.
  void derived(const char* key, const auto& value) { (*this)(key, value); }

 private:
  Json& object_;
};

class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {}

  void operator()(const char* key, auto& value) {
    if (!object_.contains(key)) throw Error(fmt::format("'{}' is missing", key));
    sparse(key, value);
  }
  void sparse(const char* key, auto& value) {
    try {
      if (object_.contains(key)) read(object_[key], value);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", key, error.what()));
    }
  }
  void derived(const char* /*key*/, const auto& /*value*/) {}

 private:
  const Json& object_;
};

template <typename Field>
inline constexpr bool is_reader = std::is_same_v<Field, FieldReader&>;

inline void expect(bool holds, const char* expected, const Json& json) {
  if (!holds) throw Error(fmt::format("expected {}, found {}", expected, json.type_name()));
}

template <typename Value>
Json write(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (std::is_floating_point_v<Value>) {
    // Nine digits are more than any measurement has, and keep rounding noise out of diffs.
    const std::string digits = fmt::format("{:.9g}", value);
    double rounded = value;
    std::from_chars(digits.data(), digits.data() + digits.size(), rounded);
    if (rounded == std::floor(rounded) && std::abs(rounded) < 1e15) return static_cast<std::int64_t>(rounded);
    return rounded;
  } else if constexpr (std::is_integral_v<Value> || std::is_same_v<Value, std::string>) {
    return value;
  } else if constexpr (is_a<Value, std::optional>) {
    return value ? write(*value) : Json();
  } else if constexpr (is_a<Value, std::variant>) {
    return std::visit([](const auto& held) { return write(held); }, value);
  } else if constexpr (is_a<Value, std::vector>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(write(element));
    return array;
  } else if constexpr (is_a<Value, std::map>) {
    Json object = Json::object();
    for (const auto& [key, element] : value) object[key] = write(element);
    return object;
  } else {
    Json object = Json::object();
    FieldWriter writer(object);
    list_fields(value, writer);
    return object;
  }
}

template <typename Value>
void read(const Json& json, Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    expect(json.is_string(), "a string", json);
    const auto parsed = parse_enum<Value>(json.get<std::string>());
    if (!parsed) throw Error(fmt::format("unknown value '{}'", json.get<std::string>()));
    value = *parsed;
  } else if constexpr (std::is_same_v<Value, bool>) {
    expect(json.is_boolean(), "true or false", json);
    value = json.get<bool>();
  } else if constexpr (std::is_arithmetic_v<Value>) {
    expect(json.is_number(), "a number", json);
    if constexpr (std::is_integral_v<Value>) {
      const bool fits = json.is_number_unsigned()
                            ? std::in_range<Value>(json.get<std::uint64_t>())
                            : json.is_number_integer() && std::in_range<Value>(json.get<std::int64_t>());
      expect(fits, std::is_unsigned_v<Value> ? "a count" : "a whole number", json);
    }
    value = json.get<Value>();
  } else if constexpr (std::is_same_v<Value, std::string>) {
    expect(json.is_string(), "a string", json);
    value = json.get<std::string>();
  } else if constexpr (is_a<Value, std::optional>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (std::is_same_v<Value, Setting>) {
    if (json.is_boolean()) return read(json, value.template emplace<bool>());
    if (json.is_number()) return read(json, value.template emplace<std::int64_t>());
    if (json.is_string()) return read(json, value.template emplace<std::string>());
    read(json, value.template emplace<Strings>());
  } else if constexpr (is_a<Value, std::vector>) {
    expect(json.is_array(), "an array", json);
    for (const Json& element : json) read(element, value.emplace_back());
  } else if constexpr (is_a<Value, std::map>) {
    expect(json.is_object(), "an object", json);
    for (const auto& item : json.items()) read(item.value(), value[item.key()]);
  } else {
    expect(json.is_object(), "an object", json);
    FieldReader reader(json);
    list_fields(value, reader);
  }
}

// Text from kernels and programs may not be UTF-8; such bytes become U+FFFD. All but ASCII is escaped,
// since a terminal obeys control characters from beyond it too.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

// Throws an Error for nesting that would overflow the JSON library's stack, and for an object so wide that
// reading it, in time that grows with the square, would look like a hang.
inline void check_limits(std::string_view text) {
  constexpr std::size_t most_depth = 64;
  constexpr std::size_t most_members = 100'000;
  std::vector<std::size_t> members;  // of each object or array that is open
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (c == '\\') ++at;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      members.push_back(0);
      if (members.size() > most_depth) throw Error("it is nested deeper than the limit of 64 levels");
    } else if (members.empty()) {
      continue;
    } else if (c == '}' || c == ']') {
      members.pop_back();
    } else if (c == ':' && ++members.back() > most_members) {
      throw Error("an object has more members than the limit of 100,000");
    }
  }
}

inline Json parse(std::string_view text) {
  check_limits(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw Error(std::string(message.substr(message.find("] ") + 2)));
  }
}

// Structs that both the stored documents and the agent's messages hold.

void list_fields(MaybeConst<Histogram::Bucket> auto& self, auto& field) {
  field("low", self.low);
  field("high", self.high);
  field("count", self.count);
  field("sum", self.sum);
}

void list_fields(MaybeConst<Histogram> auto& self, auto& field) {
  field.sparse("buckets", self.buckets);
}

void list_fields(MaybeConst<Counter> auto& self, auto& field) {
  field("name", self.name);
  field("state", self.state);
  if (!self.has_count()) return field.derived("count", std::optional<double>());
  field("count", self.count);
  field("running_share", self.running_share);
}

void list_fields(MaybeConst<Profile> auto& self, auto& field) {
  field.sparse("sampled", self.sampled);
  field.sparse("functions", self.functions);
  field.sparse("repeating", self.repeating);
  field.sparse("stacks", self.stacks);
  field.sparse("inclusive", self.inclusive);
  field.sparse("calls", self.calls);
  field.sparse("source_lines", self.source_lines);
}

void list_fields(MaybeConst<DataName> auto& self, auto& field) {
  field("data", self.data);
  field("offset", self.offset);
  field("members", self.members);
  field("lock", self.is_lock);
}

void list_fields(MaybeConst<PoolUse> auto& self, auto& field) {
  field("allocated", self.allocated);
  field("retained", self.retained);
  field.sparse("allocated_by", self.allocated_by);
  field.sparse("retained_by", self.retained_by);
}

void list_fields(MaybeConst<MemoryUse> auto& self, auto& field) {
  field("operations", self.operations);
  field("pools", self.pools);
}

void list_fields(MaybeConst<VerifierWork> auto& self, auto& field) {
  field("verified_instructions", self.instructions);
  field("verifier_states", self.states);
  field("jit_bytes", self.jit_bytes);
  field.derived("share_of_verifier_limit", self.share_of_limit());
}

// Its members lie flat in its owner's. `verified_instructions` is null if they are not known.
void verifier_fields(auto& work, auto& field) {
  std::optional<std::uint64_t> instructions;
  if constexpr (is_reader<decltype(field)>) {
    field.sparse("verified_instructions", instructions);
    if (instructions) work.emplace();
  } else if (!work) {
    field("verified_instructions", instructions);
  }
  if (work) list_fields(*work, field);
}

void list_fields(MaybeConst<CellProgram> auto& self, auto& field) {
  field("name", self.name);
  verifier_fields(self.verifier, field);
  field.sparse("cost", self.cost);
}

void list_fields(MaybeConst<Environment> auto& self, auto& field) {
  field("release", self.release);
  field("command_line", self.command_line);
  field.sparse("commit", self.commit);
  field.sparse("image_hash", self.image_hash);
  field.sparse("config_hash", self.config_hash);
  field.sparse("accelerator", self.accelerator);
  field.sparse("architecture", self.architecture);
  field("cpu_model", self.cpu_model);
  field.sparse("guest_cpu", self.guest_cpu);
  field.sparse("mitigations", self.mitigations);
  field("cpu_count", self.cpu_count);
  field.sparse("qemu", self.qemu);
  field("compiler", self.compiler);
  field("libc", self.libc);
  field("method", self.method);
}

void list_fields(MaybeConst<Speed> auto& self, auto& field) {
  field("step_ns", self.step_ns);
  field("crowding", self.contention);
}

void list_fields(MaybeConst<Disturbance> auto& self, auto& field) {
  field("kind", self.kind);
  field("message", self.message);
  field.derived("remedy", std::string(self.remedy()));
}

void list_fields(MaybeConst<Capability> auto& self, auto& field) {
  field("name", self.name);
  field("available", self.available);
  field("detail", self.detail);
}

}  // namespace tracegate::json
