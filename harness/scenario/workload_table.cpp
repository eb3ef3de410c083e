#include <fmt/format.h>

#include <limits>

#include "base/programs.h"
#include "scenario/keys.h"
#include "scenario/tables.h"
#include "toml/values.h"
#include "workload/output.h"

namespace tracegate {
namespace {

// The array that does what a shell would do with `line`.
std::string as_array(const std::string& line) {
  Strings words = split(line);
  const bool needs_shell =
      line.find_first_of("\n'\"\\$`*?[]{}()<>|&;#~") != std::string::npos || contains(words.front(), "=");
  if (needs_shell) words = {"sh", "-c", line};
  for (std::string& word : words) word = toml_string(word);
  return fmt::format("[{}]", join(words, ", "));
}

void check_program(const Field& field, const fs::path& folder) {
  const std::string& name = field.text();
  if (const auto program = find_program(name, folder)) {
    const std::string problem = script_problem(*program);
    if (!problem.empty()) field.fail(fmt::format("'{}' {}", name, problem));
    return;
  }
  std::error_code ignored;
  if (split(name).size() > 1 && !fs::exists(folder / name, ignored)) {
    field.fail(fmt::format("cannot find the program '{}'", name), "give each argument as its own string");
  }
  if (!contains(name, "/")) {
    const bool is_beside_scenario = fs::is_regular_file(folder / name, ignored);
    field.fail(fmt::format("cannot find the program '{}' on PATH", name),
               is_beside_scenario ? fmt::format("did you mean './{}'?", name) : "");
  }
  const fs::path path = (folder / read_path(field, folder)).lexically_normal();
  field.fail(fmt::format("'{}' is not an executable file", name),
             fs::is_regular_file(path, ignored) ? "run " + shell_words({"chmod", "+x", path}) : "");
}

// With a `package`, a program that is not installed makes its cells unsupported, and leaves the file valid.
void check_optional_program(const Field& field, const fs::path& folder, const Workload& workload) {
  const bool may_be_missing = workload.parameters.has(workload_key::package) &&
                              !contains(field.text(), "/") && split(field.text()).size() == 1;
  if (!may_be_missing || find_program(field.text(), folder)) check_program(field, folder);
}

Strings read_command(const Field& field, const fs::path& folder, const Workload& workload) {
  if (field.node().is<std::string>()) {
    field.fail_type("an array of strings", fmt::format("write {} = {}", field.key(), as_array(field.text())));
  }
  const std::vector<Field> words = field.list();
  if (words.empty()) {
    field.fail(fmt::format("'{}' must not be empty", field.key()),
               fmt::format(R"(write {} = ["program", "argument"])", field.key()));
  }
  Strings command;
  for (const Field& word : words) command.push_back(word.text_or_empty());
  check_optional_program(words.front(), folder, workload);
  return command;
}

// One command, or an array of them.
std::vector<Strings> read_steps(const Field& field, const fs::path& folder, const Workload& workload) {
  const std::vector<TomlNode>& parts = field.node().children;
  if (parts.empty() || !parts.front().is<TomlNode::Array>()) return {read_command(field, folder, workload)};
  std::vector<Strings> steps;
  for (const Field& step : field.list()) {
    if (step.node().is<std::string>())
      step.fail_type("an array of strings", "write " + as_array(step.text()));
    steps.push_back(read_command(step, folder, workload));
  }
  return steps;
}

// Sorted, so that their order in the file cannot make a baseline stale.
Strings read_environment(const Field& table) {
  if (!table.node().is<TomlNode::Table>())
    table.fail_type("a table", R"(write environment = { NAME = "value" })");
  Strings variables;
  for (const Field& entry : table.entries()) {
    if (entry.key().empty() || entry.key().find_first_of(std::string("=\0", 2)) != std::string::npos) {
      entry.fail_at_key(fmt::format("'{}' cannot name a variable", entry.key()));
    }
    const auto* number = std::get_if<std::int64_t>(&entry.node().value);
    variables.push_back(entry.key() + "=" +
                        (number != nullptr ? std::to_string(*number) : entry.text_or_empty()));
  }
  std::sort(variables.begin(), variables.end());
  return variables;
}

void check_metric_name(const Field& table) {
  const std::string& name = table.key();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.empty() || !std::all_of(name.begin(), name.end(), is_plain)) {
    table.fail_at_key(fmt::format("'{}' cannot name a metric", name), "use letters, digits, '_' and '-'");
  }
  if (is_one_of(name, named_metrics())) {
    table.fail_at_key(fmt::format("'{}' is one of tracegate's own metrics", name), "choose another name");
  }
}

std::string read_number_regex(const Field& field) {
  if (const std::string problem = regex_problem(field.text()); !problem.empty()) {
    field.fail("cannot use this regex: " + problem,
               "put the number in a group, as in '([0-9.]+) ops/s'; any other group is written (?:...)");
  }
  return field.text();
}

PrintedOperations read_printed_operations(const Field& table) {
  table.allow_only({"regex", "sum"}, "in 'operations'", [](const std::string& /*key*/) { return ""; });
  const auto regex = table.find("regex");
  if (!regex) table.fail("'operations' needs a 'regex'", R"(write operations = { regex = 'total: (\d+)' })");
  const auto sum = table.find("sum");
  return {read_number_regex(*regex), sum && sum->flag()};
}

OutputMetric read_output_metric(const Field& table) {
  if (!table.node().is<TomlNode::Table>()) {
    table.fail_type("a table",
                    "start each metric with [workload.metrics.NAME]; a tolerance goes under [gate.metrics]");
  }
  check_metric_name(table);
  table.allow_only({"regex", "pointer", "unit", "higher_is_better"}, "in a metric",
                   [](const std::string& /*key*/) { return ""; });
  OutputMetric metric{.name = table.key()};
  const auto regex = table.find("regex");
  const auto pointer = table.find("pointer");
  if (regex && pointer) {
    pointer->fail_at_key("a metric has either 'regex' or 'pointer', not both");
  } else if (regex) {
    metric.regex = read_number_regex(*regex);
  } else if (pointer) {
    metric.pointer = pointer->text();
    if (const std::string problem = pointer_problem(metric.pointer); !problem.empty()) {
      pointer->fail("this is not a JSON pointer: " + problem, R"(write one such as "/jobs/0/read/iops")");
    }
  } else {
    table.fail(fmt::format("the metric '{}' needs 'regex' or 'pointer'", metric.name));
  }
  const auto unit = table.find("unit");
  if (!unit)
    table.fail(fmt::format("the metric '{}' needs a 'unit'", metric.name),
               R"(add one, such as unit = "ops/s")");
  metric.unit = unit->text();
  if (split(metric.unit) != Strings{metric.unit} || printable(metric.unit) != metric.unit) {
    unit->fail("a unit must be one word", R"(write one such as "requests/s")");
  }
  if (const auto direction = table.find("higher_is_better")) metric.higher_is_better = direction->flag();
  return metric;
}

std::vector<OutputMetric> read_output_metrics(const Field& table) {
  if (!table.node().is<TomlNode::Table>()) {
    table.fail_type("a table", "start each metric with [workload.metrics.NAME]");
  }
  std::vector<OutputMetric> metrics;
  Faults faults;
  for (const Field& entry : table.entries())
    faults.attempt([&] { metrics.push_back(read_output_metric(entry)); });
  faults.raise_if_any();
  return metrics;
}

Field read_kind(const Field& table, const Vocabulary& vocabulary) {
  std::optional<Field> kind;
  for (const char* key : {"builtin", "command", "benchmark"}) {
    const auto field = table.find(key);
    if (field && kind)
      field->fail_at_key(fmt::format("a workload has either '{}' or '{}', not both", kind->key(), key));
    if (field) kind = field;
  }
  if (!kind) {
    table.fail("[workload] needs 'builtin', 'command' or 'benchmark'",
               "the built-in workloads are: " + join(vocabulary.builtins, ", "));
  }
  return *kind;
}

void check_keys_fit_kind(const Field& table, const std::string& kind) {
  const auto only_with = [&](const Strings& keys, const Strings& kinds, const char* hint = "") {
    for (const Field& entry : table.entries()) {
      if (!is_one_of(entry.key(), keys) || is_one_of(kind, kinds)) continue;
      entry.fail_at_key(fmt::format("'{}' goes only with '{}'", entry.key(), join(kinds, "' or '")), hint);
    }
  };
  only_with({"operations"}, {"command"},
            kind == "builtin" ? "remove it: a built-in workload counts its own operations"
                              : "remove it: an operation is one iteration");
  only_with({"metrics", "server", "package", "speed_up"}, {"command"});
  only_with({"environment", "user"}, {"command", "benchmark"});
  only_with({"filter"}, {"benchmark"});
  if (const auto ready = table.find("ready"); ready && !table.find("server")) {
    ready->fail_at_key("'ready' goes only with 'server'");
  }
  if (const auto processes = table.find("processes"); processes && table.find("threads"))
    processes->fail_at_key("a workload has either 'threads' or 'processes', not both");
}

void check_speed_up(const Field& table, const Workload& workload) {
  const auto speed_up = table.find(speed_up_parameter.name);
  if (speed_up && !workload.printed_operations) {
    speed_up->fail_at_key("'speed_up' is for a command that runs for a time, and prints how much it did",
                          R"(add operations = { regex = 'total: (\d+)' })");
  }
  if (speed_up && !workload.metrics.empty())
    speed_up->fail_at_key(
        "'speed_up' does not go with 'metrics': the command's times and rates would be false");
}

void read_optional_keys(const Field& table, const fs::path& folder, Workload& workload) {
  Faults faults;
  const auto with = [&](const char* key, const auto& read) {
    if (const auto field = table.find(key)) faults.attempt([&] { read(*field); });
  };
  auto& more = workload.parameters.values;
  with("operations", [&](const Field& field) {
    if (field.node().is<TomlNode::Table>()) {
      workload.printed_operations = read_printed_operations(field);
    } else {
      workload.operations = field.count(std::numeric_limits<std::int64_t>::max());
    }
  });
  faults.attempt([&] { workload.surroundings = read_surroundings(table); });
  with("files", [&](const Field& field) {
    for (const Field& file : field.list()) workload.files.push_back(read_path(file, folder));
  });
  with(workload_key::filesystem,
       [&](const Field& field) { more[field.key()] = field.choice("file system", {"ext4"}); });
  with(workload_key::user,
       [&](const Field& field) { more[field.key()] = field.choice("user", {"invoker"}); });
  with("setup", [&](const Field& field) { workload.setup = read_steps(field, folder, workload); });
  with("teardown", [&](const Field& field) { workload.teardown = read_steps(field, folder, workload); });
  with("server", [&](const Field& field) { workload.server = read_command(field, folder, workload); });
  with(workload_key::ready,
       [&](const Field& field) { more[field.key()] = read_command(field, folder, workload); });
  with("environment", [&](const Field& field) { workload.environment = read_environment(field); });
  with("metrics", [&](const Field& field) { workload.metrics = read_output_metrics(field); });
  faults.raise_if_any();
}

}  // namespace

WorkloadVariants read_workload(const Field& table, const fs::path& folder, const Vocabulary& vocabulary) {
  if (table.node().is<std::string>()) {
    table.fail_type("a table", "write [workload], and under it builtin = " + toml_string(table.text()));
  }
  check_workload_keys(table, vocabulary);
  const Field kind = read_kind(table, vocabulary);
  check_keys_fit_kind(table, kind.key());

  Workload workload;
  if (const auto package = table.find(workload_key::package)) {
    workload.parameters.values[package->key()] = package->text();
  }
  if (kind.key() == "builtin") {
    workload.builtin = kind.choice("built-in workload", vocabulary.builtins);
  } else if (kind.key() == "command") {
    workload.command = read_command(kind, folder, workload);
  } else {
    check_program(kind, folder);
    workload.benchmark = kind.text();
  }
  check_builtin_keys(table, workload.builtin, vocabulary);
  read_optional_keys(table, folder, workload);
  check_speed_up(table, workload);

  std::vector<Parameter> parameters;
  if (vocabulary.parameters.contains(workload.builtin))
    parameters = vocabulary.parameters.at(workload.builtin);
  append(parameters, {cpus_parameter, speed_up_parameter});
  return expand_parameters(workload.benchmark.empty() ? WorkloadVariants{{"", workload}}
                                                      : expand_benchmarks(workload, table, folder),
                           table, parameters);
}

Strings workload_metrics(const Field& table) {
  Strings names;
  for (const TomlNode& entry : table.node().children) {
    const auto* text = std::get_if<std::string>(&entry.value);
    if (entry.key == "builtin" && text != nullptr && *text == "wakeup")
      names.emplace_back(latency_max_metric);
    if (entry.key != "metrics") continue;
    for (const TomlNode& metric : entry.children) names.push_back(metric.key);
  }
  return names;
}

}  // namespace tracegate
