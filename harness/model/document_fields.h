#pragma once

// The members of each stored document, by their names in the JSON.

#include "model/config_text.h"
#include "model/documents.h"
#include "model/json_fields.h"

namespace tracegate::json {

// `lost` is null where it is not known.
void lost_field(auto& self, auto& field) {
  std::optional<std::uint64_t> lost;
  if (!self.lost_is_unknown && !is_reader<decltype(field)>) lost = self.lost;
  field("lost", lost);
  if constexpr (is_reader<decltype(field)>) {
    self.lost = lost.value_or(0);
    self.lost_is_unknown = !lost;
  }
}

void list_fields(MaybeConst<KernelRun> auto& self, auto& field) {
  field("label", self.label);
  field.derived("release", self.environment.release);
  field("clock", self.clock);
  field("spec", self.spec);
  field.derived("emulated_time", self.has_emulated_time());
  field.sparse("reference", self.is_reference);
  field("environment", self.environment);
  field.sparse("warnings", self.warnings);
  field.sparse("changes", self.changes);
  KernelConfig folded = fold_config(self.config);
  field.sparse("config", folded);
  if constexpr (is_reader<decltype(field)>) self.config = unfold_config(folded);
}

void list_fields(MaybeConst<Band> auto& self, auto& field) {
  field("index", self.index);
  field("processes", self.processes);
  field("value", self.value);
  field("error", self.error);
}

void list_fields(MaybeConst<Estimate> auto& self, auto& field) {
  field("value", self.value);
  field("error", self.error);
  field("degrees", self.degrees);
  field("spread", self.spread);
  field("stretches", self.stretches);
  field("clock_share", self.clock_share);
  field("clock_share_error", self.clock_share_error);
  field("slope", self.slope);
  field("slope_error", self.slope_error);
  field.sparse("bands", self.bands);
  field.sparse("band_spread", self.band_spread);
}

void list_fields(MaybeConst<Noise> auto& self, auto& field) {
  field("error", self.error);
  field("degrees", self.degrees);
}

void list_fields(MaybeConst<Metric> auto& self, auto& field) {
  field("value", self.value);
  field("low", self.low);
  field("high", self.high);
  field("unit", self.unit);
  field.sparse("higher_is_better", self.higher_is_better);
  field.sparse("estimate", self.estimate);
  field.sparse("noise", self.noise);
}

// A result has each metric's judgement beside its figures.
struct JudgedMetric {
  Metric figure;
  MetricChange judged;
};

void list_fields(MaybeConst<JudgedMetric> auto& self, auto& field) {
  list_fields(self.figure, field);
  field.sparse("baseline", self.judged.baseline);
  field.sparse("change", self.judged.change);
  field.sparse("tolerance", self.judged.tolerance);
  field.sparse("expected", self.judged.expected);
  field.sparse("change_low", self.judged.change_low);
  field.sparse("change_high", self.judged.change_high);
  field.sparse("detectable", self.judged.detectable);
}

void metrics_field(auto& cell, auto& field) {
  std::map<std::string, JudgedMetric> metrics;
  for (const auto& [name, figure] : cell.metrics) metrics[name] = {figure, cell.judgement.of(name)};
  field("metrics", metrics);
  if constexpr (is_reader<decltype(field)>) {
    for (const auto& [name, metric] : metrics) {
      cell.metrics[name] = metric.figure;
      cell.judgement.changes[name] = metric.judged;
    }
  }
}

void list_fields(MaybeConst<Events> auto& self, auto& field) {
  field("seen", self.seen);
  field("expected", self.expected);
  lost_field(self, field);
}

void list_fields(MaybeConst<Budget> auto& self, auto& field) {
  field.sparse("share", self.share);
  field.sparse("ns", self.nanoseconds);
  field.sparse("instructions", self.instructions);
}

void list_fields(MaybeConst<Rules> auto& self, auto& field) {
  field.sparse("tolerance", self.gate.tolerance);
  field.sparse("metrics", self.gate.metrics);
  field.sparse("max_overhead", self.max_overhead);
  field.sparse("events_per_op", self.events_per_op);
  field("events_tolerance", self.events_tolerance);
  field("max_lost", self.max_lost);
}

void list_fields(MaybeConst<Layer> auto& self, auto& field) {
  field("tracer", self.tracer);
  field("events", self.events);
  field("rules", self.rules);
}

void list_fields(MaybeConst<Samples> auto& self, auto& field) {
  field("cost", self.cost);
  field.sparse("control_cost", self.control_cost);
  field.sparse("speed", self.speed);
  field.sparse("control_speed", self.control_speed);
  field.sparse("latency", self.latency.buckets);
  field.sparse("function_latency", self.function_latency.buckets);
}

void list_fields(MaybeConst<FunctionCalls> auto& self, auto& field) {
  field("function", self.function);
  field("calls", self.calls);
  field("latency_mean", self.latency_mean);
  field("latency_p50", self.latency_p50);
  field("latency_p99", self.latency_p99);
}

void list_fields(MaybeConst<FunctionChange> auto& self, auto& field) {
  field("function", self.function);
  field("before", self.before);
  field("after", self.after);
  field.sparse("repeating", self.repeating);
}

void list_fields(MaybeConst<CallChange> auto& self, auto& field) {
  field("function", self.function);
  field("depth", self.depth);
  field("before", self.before);
  field("after", self.after);
  field("calls_before", self.calls_before);
  field("calls_after", self.calls_after);
}

void list_fields(MaybeConst<Cause> auto& self, auto& field) {
  field("calls", self.calls);
  field.sparse("callers", self.callers);
  field.sparse("gone", self.gone);
  field.sparse("activity", self.activity);
}

void list_fields(MaybeConst<SharedLine> auto& self, auto& field) {
  list_fields(self.name, field);
  field("transfers", self.transfers);
  field("false_sharing", self.is_false_sharing);
  field("writers", self.writers);
  field("readers", self.readers);
}

void list_fields(MaybeConst<EventCounts> auto& self, auto& field) {
  field("counts", self.counts);
  field.sparse("errors", self.errors);
}

void list_fields(MaybeConst<CpuEvents> auto& self, auto& field) {
  field("cost", self.cost);
  field.sparse("overhead", self.overhead);
  field.sparse("tracer_cost", self.tracer_cost);
  field.sparse("in_user_space", self.in_user_space);
  field.sparse("functions", self.functions);
}

void list_fields(MaybeConst<GuestCpu> auto& self, auto& field) {
  field("vendor", self.vendor);
  field("family", self.family);
  field("model", self.model);
  field("stepping", self.stepping);
}

void list_fields(MaybeConst<Calibration> auto& self, auto& field) {
  field("cpu", self.cpu);
  field("release", self.release);
  field("created", self.created);
  field("cells", self.cells);
  field("median_error", self.median_error);
  field("ninth_decile_error", self.ninth_decile_error);
}

void list_fields(MaybeConst<MachineProfile> auto& self, auto& field) {
  field("name", self.name);
  field.sparse("architecture", self.architecture);
  field("ghz", self.ghz);
  field("prices", self.prices);
  field.sparse("guest", self.guest);
  field.sparse("calibration", self.calibration);
}

void list_fields(MaybeConst<Cell> auto& self, auto& field) {
  field("kernel", self.kernel);
  field("scenario", self.scenario);
  field("tracer", self.tracer);
  field("status", self.judgement.status);
  field("reason", self.judgement.reason);
  field("improved", self.judgement.improved);
  field.sparse("differs", self.judgement.differs);
  field("outcome", self.outcome);
  field.sparse("problem", self.problem);
  field.sparse("kernel_lacks", self.kernel_lacks);
  field.sparse("kernel_reports", self.kernel_reports);
  field.sparse("boot_reports", self.boot_reports);
  field("operations", self.operations);
  field("events", self.events);
  metrics_field(self, field);
  field.sparse("speed", self.speed);
  field.sparse("planted", self.planted);
  field.sparse("cpu_share", self.cpu_share);
  field("explanation", self.judgement.explanation);
  field.sparse("overhead_explanation", self.judgement.overhead_explanation);
  field.sparse("cause", self.judgement.cause);
  field.sparse("shared_lines", self.shared_lines);
  field.sparse("memory", self.memory);
  field.sparse("counters", self.counters);
  field.sparse("functions", self.functions);
  field.sparse("layers", self.layers);
  field.sparse("programs", self.programs);
  field.sparse("trace", self.trace);
  field.sparse("recorded", self.recorded);
  field.sparse("warnings", self.warnings);
  field("setup", self.setup);
  field.sparse("contents", self.contents);
  field("rules", self.rules);
  field("samples", self.samples);
  field.sparse("profile", self.profile);
  field.sparse("reference_stacks", self.judgement.reference_stacks);
  field.sparse("cpu_events", self.cpu_events);
  field.sparse("reference_events", self.judgement.reference_events);
}

void list_fields(MaybeConst<BaselineCell> auto& self, auto& field) {
  field("tracer", self.tracer);
  field("metrics", self.metrics);
  field.sparse("speed", self.speed);
  field("operations", self.operations);
  field("events", self.events);
  field("setup", self.setup);
  field.sparse("contents", self.contents);
  field("environment", self.environment);
  field.sparse("boot_reports", self.boot_reports);
  field.sparse("programs", self.programs);
  field.sparse("profile", self.profile);
  field.sparse("cpu_events", self.cpu_events);
  field.sparse("shared_lines", self.shared_lines);
  field.sparse("memory", self.memory);
}

void list_fields(MaybeConst<Baseline> auto& self, auto& field) {
  field("label", self.label);
  field("clock", self.clock);
  field("scenario", self.scenario);
  field("cells", self.cells);
}

void list_fields(MaybeConst<Shard> auto& self, auto& field) {
  field("index", self.index);
  field("count", self.count);
  field("plan", self.plan);
  field("wall_cells", self.wall_cells);
  field("cells", self.cells);
  field("judged_against", self.references.description);
  field("baselines_expected", self.references.expected);
  field.sparse("baselines_replaced", self.references.are_replaced);
  field.sparse("baselines_missed", self.references.missed);
  field("baselines", self.references.baselines);
  KernelConfigs folded;
  for (const auto& [hash, config] : self.references.configs) folded[hash] = fold_config(config);
  field("configs", folded);
  if constexpr (is_reader<decltype(field)>) {
    for (const auto& [hash, config] : folded) self.references.configs[hash] = unfold_config(config);
  }
}

void list_fields(MaybeConst<TrendStep> auto& self, auto& field) {
  field("scenario", self.scenario);
  field("tracer", self.tracer);
  field("from", self.from);
  field("to", self.to);
  field("before", self.before);
  field("after", self.after);
  field.sparse("functions", self.functions);
  field.sparse("options", self.options);
}

void list_fields(MaybeConst<Result> auto& self, auto& field) {
  field("verdict", self.verdict);
  field("reason", self.reason);
  field("strict", self.strict);
  field("judged_against", self.judged_against);
  field.sparse("replaces", self.replaces);
  field.sparse("machine", self.machine);
  field.sparse("other_machines", self.other_machines);
  field.sparse("judged_on", self.judged_on);
  field.sparse("rate", self.rate);
  field("notes", self.notes);
  field.sparse("title", self.title);
  field("tool_version", self.tool_version);
  field("created", self.created);
  field("command", self.command);
  field("kernels", self.kernels);
  field("cells", self.cells);
  field.sparse("steps", self.steps);
  field.sparse("shard", self.shard);
}

void list_fields(MaybeConst<Finding> auto& self, auto& field) {
  field("line", self.line);
  field("column", self.column);
  field("message", self.message);
  field("hints", self.hints);
  field.sparse("length", self.length);
  field.sparse("source_line", self.source_line);
}

void list_fields(MaybeConst<ProbePart> auto& self, auto& field) {
  field("name", self.name);
  field("hits", self.hits);
  field.sparse("status", self.status);
  if (!self.status) return;
  field("places", self.places);
  field("cost_per_run", self.cost_per_run);
  verifier_fields(self.verifier, field);
  field("checked", self.checked);
  field("not_checked", self.not_checked);
}

void list_fields(MaybeConst<ProbeReport> auto& self, auto& field) {
  field("name", self.name);
  field("source", self.source);
  field("kernel", self.kernel);
  field("status", self.status);
  field("expected", self.expected);
  field("hits", self.hits);
  lost_field(self, field);
  list_fields(self.finding, field);
  field.sparse("error_code", self.error_code);
  field("notes", self.notes);
  field("parts", self.parts);
  field("samples", self.samples);
  field("cost_per_hit", self.cost_per_hit);
  field("modules", self.modules);
  field.sparse("reads", self.reads);
}

void list_fields(MaybeConst<Validation> auto& self, auto& field) {
  field("verdict", self.verdict);
  field("strict", self.strict);
  field("tool_version", self.tool_version);
  field("created", self.created);
  field("command", self.command);
  field("stimulus", self.stimulus);
  field("kernels", self.kernels);
  field("probes", self.probes);
}

void list_fields(MaybeConst<KernelCheckup> auto& self, auto& field) {
  field("label", self.label);
  field("release", self.release);
  field.sparse("problem", self.problem);
  field("tracers", self.tracers);
}

void list_fields(MaybeConst<Checkup> auto& self, auto& field) {
  field("machine", self.machine);
  field("kernels", self.kernels);
}

void list_fields(MaybeConst<StatusTally> auto& self, auto& field) {
  field("pass", self.pass);
  field("fail", self.fail);
  field("inconclusive", self.inconclusive);
}

void list_fields(MaybeConst<PlantedTally> auto& self, auto& field) {
  field("slowdown", self.slowdown);
  field("cells", self.cells);
}

void list_fields(MaybeConst<Selfcheck> auto& self, auto& field) {
  field("cells", self.cells);
  field("runs", self.runs);
  field("false_alarms", self.false_alarms);
  field("false_alarm_rate_bound", self.false_alarm_rate_bound);
  field("unchanged", self.unchanged);
  field("planted", self.planted);
  field("smallest_detected", self.smallest_detected);
  field("warnings", self.warnings);
}

}  // namespace tracegate::json
