#include <fmt/format.h>

#include <utility>

#include "model/footprint.h"
#include "model/result.h"
#include "scenario/keys.h"
#include "scenario/tables.h"
#include "toml/values.h"

namespace tracegate {
namespace {

bool can_report(const TracerSpec& cell, std::string_view name, const Vocabulary& vocabulary) {
  if (is_one_of(name, {metric::cost, metric::kernel_cost, metric::user_cost, metric::kernel_thread_cost,
                       metric::latency_p50, metric::latency_p99, metric::cycles, metric::estimated_time})) {
    return true;
  }
  if (is_one_of(name, vocabulary.workload_metrics) || is_one_of(name, resource_metrics)) return true;
  if (cell.type == control_tracer) return false;
  if (is_one_of(name, {metric::overhead, metric::slowdown, metric::latency_overhead, metric::cycles_overhead,
                       metric::estimated_time_overhead}) ||
      is_footprint_metric(name))
    return true;
  if (name == metric::events_per_op) return cell.layers.empty();
  const TracerSchema& schema = vocabulary.schema_of(cell.type);
  return schema.reports != nullptr && schema.reports(cell.settings, name);
}

// A schema can only be asked about a given name, so counters are guessed from the tracer's lists.
Strings likely_metrics(const TracerSpec& cell) {
  Strings names = named_metrics();
  append(names, resource_metrics);
  append(names,
         {metric::cycles, metric::cycles_overhead, metric::estimated_time, metric::estimated_time_overhead});
  for (const auto& [key, setting] : cell.settings.values) {
    if (const auto* texts = std::get_if<Strings>(&setting)) {
      for (const std::string& text : *texts) names.push_back(metric::counter_prefix + text);
    }
  }
  return names;
}

std::string metric_hint(const std::string& name, const std::vector<TracerSpec>& cells,
                        const Vocabulary& vocabulary) {
  Strings known = vocabulary.workload_metrics;
  for (const TracerSpec& cell : cells) {
    for (const std::string& likely : likely_metrics(cell)) {
      if (can_report(cell, likely, vocabulary) && !is_one_of(likely, known)) known.push_back(likely);
    }
  }
  const std::string as_counter = metric::counter_prefix + name;
  return suggest(is_one_of(as_counter, known) ? as_counter : name, known);
}

}  // namespace

GateTable::GateTable(const Field& table, const Vocabulary& vocabulary) {
  check_gate_keys(table, vocabulary);
  if (const auto tolerance = table.find("tolerance")) tolerance_ = read_share(*tolerance);
  if (const auto metrics = table.find("metrics")) read_metrics(*metrics);
}

// TOML reads an unquoted `counter.page-faults` as a table within a table, so the names are joined again.
void GateTable::read_metrics(const Field& table) {
  std::vector<std::pair<std::string, Field>> unread{{"", table}};
  while (!unread.empty()) {
    const auto [prefix, group] = std::move(unread.back());
    unread.pop_back();
    for (const Field& entry : group.entries()) {
      const std::string name = prefix + entry.key();
      if (entry.node().is<TomlNode::Table>() && !entry.node().children.empty()) {
        unread.emplace_back(name + ".", entry);
      } else if (!metrics_.emplace(name, Entry{read_share(entry), entry}).second) {
        entry.fail_at_key(fmt::format("the metric '{}' is given twice", name));
      }
    }
  }
}

void GateTable::check_metrics(const std::vector<TracerSpec>& cells, const Vocabulary& vocabulary) const {
  for (const auto& [name, entry] : metrics_) {
    bool reported = false;
    for (const TracerSpec& cell : cells) reported = reported || can_report(cell, name, vocabulary);
    if (reported) continue;
    // A scenario's cells begin with its control.
    const std::string subject = cells.front().type == control_tracer
                                    ? "nothing in this scenario reports"
                                    : fmt::format("the tracer '{}' does not report", cells.front().name);
    entry.field.fail_at_key(fmt::format("{} the metric '{}'", subject, name),
                            metric_hint(name, cells, vocabulary));
  }
}

void GateTable::apply_to(TracerSpec& cell, const Vocabulary& vocabulary) const {
  Gate& gate = cell.rules.gate;
  if (!gate.tolerance) gate.tolerance = tolerance_;
  for (const auto& [name, entry] : metrics_) {
    if (can_report(cell, name, vocabulary)) gate.metrics.emplace(name, entry.tolerance);
  }
  // Each tracer of a stack has its own events.
  const auto events = metrics_.find(metric::events_per_op);
  if (events == metrics_.end()) return;
  for (TracerSpec& layer : cell.layers)
    layer.rules.gate.metrics.emplace(events->first, events->second.tolerance);
}

}  // namespace tracegate
