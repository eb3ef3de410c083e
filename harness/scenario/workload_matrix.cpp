#include <fmt/format.h>

#include <cmath>

#include "base/programs.h"
#include "base/units.h"
#include "scenario/tables.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string name;
  std::int64_t size;
};

// Largest first.
std::vector<Unit> units_of(Parameter::Kind kind) {
  if (kind == Parameter::Kind::bytes) return {{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"", 1}};
  if (kind == Parameter::Kind::count) return {{"", 1}};
  return {{"s", 1'000'000'000}, {"ms", 1'000'000}, {"us", 1'000}, {"ns", 1}};
}

// One spelling for each value, so that 4096 and "4KiB" name the same scenario.
std::string spell(std::int64_t value, Parameter::Kind kind) {
  for (const Unit& unit : units_of(kind)) {
    if (value % unit.size == 0) return fmt::format("{}{}", value / unit.size, unit.name);
  }
  return "";
}

double read_amount(const Field& field, Parameter::Kind kind) {
  const bool is_size = kind == Parameter::Kind::bytes;
  const char* const example = is_size ? R"(write a number of bytes, or a size such as "4KiB" or "1MiB")"
                                      : R"(write a time such as "200us")";
  if (is_size && field.node().is<std::int64_t>()) return field.number();
  if (!field.node().is<std::string>()) field.fail_type(is_size ? "a size" : "a time", example);
  if (const auto quantity = parse_quantity(field.text())) {
    for (const Unit& unit : units_of(kind)) {
      if (to_lower(unit.name) == quantity->unit) return quantity->number * static_cast<double>(unit.size);
    }
    if (is_size && quantity->unit == "b") return quantity->number;
    if (const auto time = is_size ? std::nullopt : to_nanoseconds(*quantity)) return *time;
  }
  field.fail(fmt::format("'{}' is not a {}", field.text(), is_size ? "size" : "time"), example);
}

std::int64_t read_value(const Field& field, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::count) return field.count(parameter.most);
  const double amount = read_amount(field, parameter.kind);
  if (amount < 1 || amount > static_cast<double>(parameter.most)) {
    field.fail(fmt::format("'{}' must be from {} to {}", field.key(), spell(1, parameter.kind),
                           spell(parameter.most, parameter.kind)));
  }
  if (parameter.kind == Parameter::Kind::bytes && amount != std::floor(amount)) {
    field.fail(fmt::format("'{}' must be a whole number of bytes", field.key()));
  }
  return std::llround(amount);
}

std::vector<std::int64_t> read_values(const Field& field, const Parameter& parameter) {
  if (!field.node().is<TomlNode::Array>()) return {read_value(field, parameter)};
  std::vector<std::int64_t> values;
  for (const Field& element : field.list()) {
    const std::int64_t value = read_value(element, parameter);
    if (std::find(values.begin(), values.end(), value) != values.end()) {
      element.fail(fmt::format("{} is in the list twice", spell(value, parameter.kind)));
    }
    values.push_back(value);
  }
  if (values.empty()) field.fail(fmt::format("'{}' must not be empty", field.key()));
  return values;
}

void set_parameter(Workload& workload, const Parameter& parameter, std::int64_t value) {
  const bool is_cpus = parameter.name == cpus_parameter.name;
  if (is_cpus) workload.cpus = static_cast<unsigned>(value);
  // On the host a command has every CPU unless it is given a number.
  if (value != parameter.fallback || (is_cpus && workload.builtin.empty())) {
    workload.parameters.values.emplace(parameter.name, value);
  }
}

Strings list_benchmarks(const Workload& workload, const Field& table, const fs::path& folder) {
  const Field program = table.find("benchmark").value();
  const auto filter = table.find("filter");
  const Strings command{find_program(workload.benchmark, folder).value(), "--benchmark_list_tests=true",
                        "--benchmark_filter=" + (filter ? filter->text() : ".")};
  Captured listed;
  try {
    listed = capture(
        {.command = command, .folder = folder, .variables = variables_with(workload.environment)}, 30s);
  } catch (const Error& error) {
    program.fail(fmt::format("cannot list the benchmarks of '{}': {}", workload.benchmark, error.what()));
  }
  const std::string last_words = last_lines(listed.errors, 1);
  if (!listed.status.success()) {
    program.fail(fmt::format("'{} --benchmark_list_tests' {}", workload.benchmark, listed.status.describe()),
                 last_words.empty() ? "is it a Google Benchmark program?" : last_words);
  }
  Strings names = split(listed.output, "\n");
  if (names.empty()) {
    filter.value_or(program).fail(
        fmt::format("'{}' lists no benchmark{}", workload.benchmark, filter ? " that matches" : ""),
        last_words);
  }
  return names;
}

}  // namespace

WorkloadVariants expand_parameters(WorkloadVariants variants, const Field& table,
                                   std::span<const Parameter> parameters) {
  constexpr std::size_t most_variants = 1000;
  for (const Parameter& parameter : parameters) {
    const auto field = table.find(parameter.name);
    if (!field) continue;
    const std::vector<std::int64_t> values = read_values(*field, parameter);
    if (values.size() > 1 && variants.size() * values.size() > most_variants) {
      field->fail(fmt::format("the lists make more than {} scenarios", most_variants));
    }
    WorkloadVariants expanded;
    for (const WorkloadVariant& variant : variants) {
      for (const std::int64_t value : values) {
        WorkloadVariant& next = expanded.emplace_back(variant);
        set_parameter(next.workload, parameter, value);
        // A list of one too, so that a longer list leaves the name as it is.
        if (field->node().is<TomlNode::Array>()) {
          next.suffix += fmt::format(",{}={}", parameter.name, spell(value, parameter.kind));
        }
      }
    }
    variants = std::move(expanded);
  }
  return variants;
}

WorkloadVariants expand_benchmarks(const Workload& workload, const Field& table, const fs::path& folder) {
  WorkloadVariants variants;
  for (const std::string& name : list_benchmarks(workload, table, folder)) {
    WorkloadVariant& variant =
        variants.emplace_back(WorkloadVariant{"," + replace_all(trim(name), "/", ","), workload});
    variant.workload.benchmark_name = name;
  }
  return variants;
}

}  // namespace tracegate
