// A row for each cell or probe, quoted as RFC 4180 says. No row has more than one line.

#include <set>

#include "judge/baseline/baseline_cell.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

// A spreadsheet runs a field that starts with one of =+-@, quoted or not, unless an apostrophe comes first.
// In much of Europe it also starts a field at each semicolon.
std::string text_field(std::string_view raw) {
  std::string field;
  bool is_start = true;
  for (const char c : on_one_line(raw)) {
    if (is_start && contains("=+-@", {&c, 1})) field += '\'';
    is_start = c == ';' || (is_start && (c == ' ' || c == '"'));
    field.append(c == '"' ? 2 : 1, c);
  }
  return field.find_first_of(",;\"") == std::string::npos ? field : '"' + field + '"';
}

class CsvRow {
 public:
  void text(std::string_view heading, std::string_view value) { add(heading, text_field(value)); }
  void number(std::string_view heading, std::optional<double> value) {
    add(heading, value ? plain_number(*value) : "");
  }
  void count(std::string_view heading, std::optional<std::uint64_t> value) {
    add(heading, value ? std::to_string(*value) : "");
  }

  std::string headings() const { return join(headings_, ",") + "\n"; }
  std::string fields() const { return join(fields_, ",") + "\n"; }

 private:
  void add(std::string_view heading, std::string field) {
    headings_.push_back(text_field(heading));
    fields_.push_back(std::move(field));
  }

  Strings headings_;
  Strings fields_;
};

void add_kernel(CsvRow& row, const KernelRun& kernel) {
  row.text("kernel", kernel.label);
  row.text("release", kernel.environment.release);
  row.text("clock", name_of(kernel.clock));
}

std::optional<double> part_of(const Metric* figure, double Metric::*member) {
  if (figure == nullptr) return std::nullopt;
  return figure->*member;
}

const Strings usual_metrics{
    metric::cost,        metric::overhead,    metric::consumer_cost,        metric::slowdown,
    metric::latency_p50, metric::latency_p99, metric::function_latency_p50, metric::function_latency_p99};

CsvRow cell_row(const KernelRun& kernel, const Cell& cell, const std::set<std::string>& further_metrics,
                bool has_rate) {
  const bool is_fit = !unfit_as_baseline(cell);
  const auto figure = [&](const std::string& name) {
    return is_fit ? find_metric(cell.metrics, name) : nullptr;
  };
  const auto unit = [&](const std::string& name) {
    return figure(name) != nullptr ? unit_on(kernel, *figure(name)) : "";
  };
  const auto value = [&](const std::string& name) { return part_of(figure(name), &Metric::value); };

  CsvRow row;
  add_kernel(row, kernel);
  row.text("scenario", cell.scenario);
  row.text("tracer", cell.tracer);
  row.text("status", name_of(cell.judgement.status));
  row.text("unit", unit(metric::cost));
  for (const std::string name : {metric::cost, metric::overhead}) {
    row.number(name, value(name));
    row.number(name + "_low", part_of(figure(name), &Metric::low));
    row.number(name + "_high", part_of(figure(name), &Metric::high));
    row.number(name + "_baseline", is_fit ? cell.judgement.of(name).baseline : std::nullopt);
    row.number(name + "_change", is_fit ? cell.judgement.of(name).change : std::nullopt);
  }
  for (const char* name : {metric::consumer_cost, metric::slowdown}) row.number(name, value(name));
  row.text("latency_unit", unit(metric::latency_p50));
  for (const char* name : {metric::latency_p50, metric::latency_p99, metric::function_latency_p50,
                           metric::function_latency_p99}) {
    row.number(name, value(name));
  }

  const bool is_measured = cell.outcome == Outcome::measured;
  const bool has_events = is_measured && !cell.is_control();
  row.count("operations", is_measured ? std::optional(cell.operations) : std::nullopt);
  row.count("events_seen", has_events ? std::optional(cell.events.seen) : std::nullopt);
  row.count("events_expected", has_events ? cell.events.expected : std::nullopt);
  row.count("events_lost",
            has_events && !cell.events.lost_is_unknown ? std::optional(cell.events.lost) : std::nullopt);
  row.text("reason", cell.judgement.reason);
  if (has_rate) row.number("cpu_share", cell.cpu_share);
  for (const std::string& name : further_metrics) {
    const bool is_counter = name.starts_with(metric::counter_prefix);
    // A user's name for a metric could be that of a column.
    row.number(is_counter ? name : "metric." + name, value(name));
    if (!is_counter) row.text("unit." + name, unit(name));
  }
  return row;
}

CsvRow probe_row(const KernelRun& kernel, const ProbeReport& probe) {
  const Metric* const cost = trusted_cost_per_hit(probe);
  CsvRow row;
  add_kernel(row, kernel);
  row.text("probe", probe.name);
  row.text("source", probe.source);
  row.count("line", probe.finding.line);
  row.count("column", probe.finding.column);
  row.text("status", name_of(probe.status));
  row.text("expected", probe.expected ? "true" : "false");
  row.count("hits", counted_hits(probe));
  row.count("lost", counted_hits(probe) && !probe.lost_is_unknown ? std::optional(probe.lost) : std::nullopt);
  row.text("unit", cost != nullptr ? unit_on(kernel, *cost) : "");
  row.number("cost_per_hit", part_of(cost, &Metric::value));
  row.text("error_code", probe.error_code);
  row.text("message", probe.finding.message);
  row.text("hints", join(probe.finding.hints, " | "));
  return row;
}

}  // namespace

std::string render_csv(const Result& result, const Style& /*style*/) {
  std::set<std::string> further;
  for (const Cell& cell : result.cells) {
    for (const auto& [name, figure] : cell.metrics) {
      if (!is_one_of(name, usual_metrics)) further.insert(name);
    }
  }
  std::string text = cell_row({}, {}, further, result.rate.has_value()).headings();
  for (const Cell& cell : result.cells)
    text += cell_row(result.kernel(cell.kernel), cell, further, result.rate.has_value()).fields();
  return text;
}

std::string render_validation_csv(const Validation& validation, const Style& /*style*/) {
  std::string text = probe_row({}, {}).headings();
  for (const ProbeReport& probe : validation.probes)
    text += probe_row(kernel_of(validation, probe), probe).fields();
  return text;
}

}  // namespace tracegate
