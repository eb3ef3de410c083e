#include "scenario/metric_tables.h"

#include <fmt/core.h>

#include "scenario/keys.h"
#include "workload/output.h"

namespace tracegate {
namespace {

void check_name(const Field& table) {
  const std::string& name = table.key();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.empty() || !std::all_of(name.begin(), name.end(), is_plain)) {
    table.fail_at_key(fmt::format("'{}' cannot name a metric", name), "use letters, digits, '_' and '-'");
  }
  if (is_one_of(name, named_metrics())) {
    table.fail_at_key(fmt::format("'{}' is one of tracegate's own metrics", name), "choose another name");
  }
}

OutputMetric read_output_metric(const Field& table) {
  if (!table.node().is<TomlNode::Table>()) {
    table.fail_type("a table",
                    "start each metric with [workload.metrics.NAME]; a tolerance goes under [gate.metrics]");
  }
  check_name(table);
  table.allow_only({"regex", "pointer", "unit", "higher_is_better"}, "in a metric",
                   [](const std::string& /*key*/) { return ""; });
  OutputMetric metric{.name = table.key()};
  const auto regex = table.find("regex");
  const auto pointer = table.find("pointer");
  if (regex && pointer) {
    pointer->fail_at_key("a metric has either 'regex' or 'pointer', not both");
  } else if (regex) {
    metric.regex = regex->text();
    if (const std::string problem = regex_problem(metric.regex); !problem.empty()) {
      regex->fail("cannot use this regex: " + problem,
                  "put the number in a group, as in '([0-9.]+) ops/s'; any other group is written (?:...)");
    }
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

}  // namespace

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

}  // namespace tracegate
