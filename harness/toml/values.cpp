#include "toml/values.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace tracegate {
namespace {

constexpr const char* limit_examples = R"(write a limit such as "25%", "200ns" or "150 instructions")";

// The value of 5 or "5".
std::optional<double> bare_number(const Field& field) {
  if (field.node().is<std::int64_t>() || field.node().is<double>()) return field.number();
  if (!field.node().is<std::string>()) return std::nullopt;
  const auto quantity = parse_quantity(field.text());
  if (!quantity || !quantity->unit.empty()) return std::nullopt;
  return quantity->number;
}

// "1,500" is one and a half to some and fifteen hundred to others, so a comma is never read.
void refuse_comma(const Field& field, std::string_view default_unit) {
  const std::string& text = field.text();
  const std::size_t comma = text.find(',');
  if (comma == std::string::npos) return;
  const std::string whole = text.substr(0, comma);
  std::string rest = text.substr(comma + 1);
  const auto quantity = parse_quantity(whole + "." + rest);
  if (!quantity) return;
  const bool may_be_thousands = std::min(rest.find_first_not_of("0123456789"), rest.size()) == 3;
  if (quantity->unit.empty()) rest += default_unit;
  std::string hint = "write " + toml_string(whole + "." + rest);
  if (may_be_thousands) hint += " or " + toml_string(whole + rest);
  field.fail(fmt::format("'{}' has a comma in its number", text), hint);
}

void add_limit(const Field& field, Budget& budget) {
  if (const auto number = bare_number(field)) {
    field.fail(fmt::format("'{}' needs a unit", field.key()),
               fmt::format(R"(write "{0}%", "{0}ns" or "{0} instructions")", *number));
  }
  if (!field.node().is<std::string>()) field.fail_type("a string", limit_examples);
  refuse_comma(field, "");

  const auto set = [&](std::optional<double>& limit, double value, std::string_view kind) {
    if (limit) field.fail(fmt::format("'{}' already has a limit in {}", field.key(), kind), "keep only one");
    limit = value;
  };
  if (const auto quantity = parse_quantity(field.text())) {
    const std::string& unit = quantity->unit;
    if (unit == "%") return set(budget.share, quantity->number / 100, "percent");
    if (unit == "instructions" || unit == "instruction") {
      return set(budget.instructions, quantity->number, "instructions");
    }
    // Seconds and their fractions only: "5M" is more likely five million than five minutes.
    const auto nanoseconds = to_nanoseconds(*quantity);
    if (nanoseconds && std::isfinite(*nanoseconds) && unit.ends_with('s')) {
      return set(budget.nanoseconds, *nanoseconds, "time");
    }
  }
  field.fail(fmt::format("'{}' is not a limit", field.text()),
             contains(field.text(), ",") ? R"(several limits go in an array: ["200ns", "150 instructions"])"
                                         : limit_examples);
}

// "did you mean 'x'?" for a path that does not exist, if its folder has a similar name; else empty.
std::string similar_path_hint(const fs::path& written, const fs::path& folder) {
  const fs::path path = written.has_filename() ? written : written.parent_path();
  const std::string missing = path.filename();
  Strings names;
  std::optional<std::string> name;
  try {
    for (const fs::path& entry : list_folder(folder / path.parent_path())) {
      if (entry.filename() == missing) return {};  // a broken link
      if (entry.stem() == missing) name = entry.filename();
      names.push_back(entry.filename());
    }
  } catch (const SystemError&) {
    return {};
  }
  if (!name) name = nearest(missing, names);
  return name ? fmt::format("did you mean '{}'?", (path.parent_path() / *name).string()) : "";
}

}  // namespace

double read_share(const Field& field) {
  if (const auto number = bare_number(field)) {
    std::string hint = fmt::format(R"(write "{}%")", *number);
    if (*number > 0 && *number < 1) hint += fmt::format(R"(, or "{:g}%" if it is a fraction)", *number * 100);
    field.fail(fmt::format("'{}' is ambiguous without a % sign", field.key()), hint);
  }
  const char* const example = R"(write a percentage from 0 up, such as "5%" or "0.5%")";
  if (!field.node().is<std::string>()) field.fail_type("a percentage", example);
  refuse_comma(field, "%");
  const auto quantity = parse_quantity(field.text());
  if (!quantity || quantity->unit != "%") {
    field.fail(fmt::format("'{}' is not a percentage", field.text()), example);
  }
  return quantity->number / 100;
}

Budget read_budget(const Field& field) {
  const std::vector<Field> limits = field.node().is<TomlNode::Array>() ? field.list() : std::vector{field};
  if (limits.empty()) field.fail(fmt::format("'{}' must not be empty", field.key()), limit_examples);
  Budget budget;
  for (const Field& limit : limits) add_limit(limit, budget);
  return budget;
}

const std::string& read_name(const Field& field) {
  const std::string& name = field.text();
  if (!is_plain_name(name)) field.fail(fmt::format("'{}' is not a valid name", name), name_rule);
  return name;
}

const std::string& read_path(const Field& field, const fs::path& folder, std::string_view owner) {
  const std::string& path = field.text();
  std::error_code error;
  if (fs::exists(folder / path, error)) return path;
  if (error) field.fail(fmt::format("cannot reach '{}': {}", path, error.message()));
  std::string hint = similar_path_hint(path, folder);
  if (hint.empty() && fs::path(path).is_relative()) {
    hint = fmt::format("paths start at the {}'s folder, {}", owner, folder.string());
  }
  field.fail(fmt::format("'{}' does not exist", path), hint);
}

std::vector<fs::path> input_files(const fs::path& path, bool (*is_left_out)(const fs::path&)) {
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (type == fs::file_type::not_found)
    fail_path(path, "no such file or folder", similar_path_hint(path, "."));
  if (type != fs::file_type::directory) return {path};

  std::vector<fs::path> files;
  try {
    files = list_folder(path);
  } catch (const SystemError& failure) {
    fail_path(path, "cannot list the folder: " + errno_text(failure.code()));
  }
  std::erase_if(files, is_left_out);
  return files;
}

void fail_path(const fs::path& path, std::string message, std::string hint) {
  Diagnostic{.file = path, .message = std::move(message), .hints = {std::move(hint)}}.raise();
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  // A pipe under /dev/fd has no path.
  return error ? fs::absolute(path).lexically_normal() : real;
}

}  // namespace tracegate
