#include "model/messages.h"

#include "model/json_fields.h"

namespace tracegate {

template <>
inline constexpr auto enum_names<Step::Kind> =
    std::to_array<std::string_view>({"write", "append", "mkdir", "rmdir", "stimulate", "price"});
template <>
inline constexpr auto enum_names<HitSource::Kind> =
    std::to_array<std::string_view>({"records", "histogram", "program", "attach_point"});
template <>
inline constexpr auto enum_names<KernelWork> = std::to_array<std::string_view>({"none", "prompt", "delayed"});
template <>
inline constexpr auto enum_names<Gauge::Kind> = std::to_array<std::string_view>({"per_operation", "maximum",
                                                                                 "mean"});

}  // namespace tracegate

namespace tracegate::json {

template <>
struct Fields<OutputMetric> {
  static void list(auto& self, auto& field) {
    field("name", self.name);
    field("regex", self.regex);
    field("pointer", self.pointer);
    field("unit", self.unit);
    field("higher_is_better", self.higher_is_better);
  }
};

template <>
struct Fields<Workload> {
  static void list(auto& self, auto& field) {
    field.sparse("builtin", self.builtin);
    field.sparse("command", self.command);
    field("operations", self.operations);
    field("cpus", self.cpus);
    field.sparse("parameters", self.parameters.values);
    field.sparse("benchmark", self.benchmark);
    field.sparse("benchmark_name", self.benchmark_name);
    field.sparse("setup", self.setup);
    field.sparse("teardown", self.teardown);
    field.sparse("server", self.server);
    field.sparse("environment", self.environment);
    field.sparse("metrics", self.metrics);
  }
};

template <>
struct Fields<SoughtValue> {
  static void list(auto& self, auto& field) {
    field("field", self.field);
    field("pattern", self.pattern);
  }
};

template <>
struct Fields<Step> {
  static void list(auto& self, auto& field) {
    field("kind", self.kind);
    field("file", self.file);
    field("text", self.text);
    field("may_fail", self.may_fail);
    field.sparse("alternatives", self.alternatives);
  }
};

template <>
struct Fields<TrialRequest> {
  static void list(auto& self, auto& field) {
    field("modules", self.modules);
    field("steps", self.steps);
    field("cleanup", self.cleanup);
    field("buffers", self.buffers);
    field("files", self.files);
    field("object", self.object);
    field("script", self.script);
    field("stimulus", self.stimulus);
    field("counts_instructions", self.counts_instructions);
    field.sparse("sought", self.sought);
  }
};

template <>
struct Fields<HitSource> {
  static void list(auto& self, auto& field) {
    field("kind", self.kind);
    field("name", self.name);
    field("buffer", self.buffer);
    field("event", self.event);
    field("position", self.position);
    field("only_feeds", self.only_feeds);
  }
};

template <>
struct Fields<ProbeAttachment> {
  static void list(auto& self, auto& field) {
    field("request", self.request);
    field("counting_steps", self.counting_steps);
    field("sources", self.sources);
    field("lossy_buffers", self.lossy_buffers);
    field("kprobes", self.kprobes);
  }
};

template <>
struct Fields<TracerSpec> {
  static void list(auto& self, auto& field) {
    field("type", self.type);
    field("settings", self.settings.values);
    field("scope", self.scope);
    field.sparse("probe", self.probe);
  }
};

template <>
struct Fields<Visit> {
  static void list(auto& self, auto& field) {
    field("processes", self.processes);
    field("seed", self.seed);
    field("planted", self.planted);
    field("known_cost", self.known_cost);
    field("seeks_kernel_work", self.seeks_kernel_work);
    field("kernel_work", self.kernel_work);
  }
};

template <>
struct Fields<MeasureRequest> {
  static void list(auto& self, auto& field) {
    field("clock", self.clock);
    field("workload", self.workload);
    field("tracer", self.tracer);
    field.sparse("layers", self.tracer.layers);
    field("explain", self.explain);
    field.sparse("footprint", self.footprint);
    if (self.clock == Clock::wall) field("visit", self.visit);
    field.sparse("keeps_libc", self.keeps_libc);
  }
};

template <>
struct Fields<Gauge> {
  static void list(auto& self, auto& field) {
    field("kind", self.kind);
    field("unit", self.unit);
    field("values", self.values);
    field("higher_is_better", self.higher_is_better);
  }
};

template <>
struct Fields<LayerCount> {
  static void list(auto& self, auto& field) {
    field("seen", self.seen);
    field("lost", self.lost);
    field.sparse("lost_is_estimate", self.lost_is_estimate);
    field.sparse("skipped", self.skipped);
    field.sparse("lost_is_unknown", self.lost_is_unknown);
  }
};

template <>
struct Fields<Fetch> {
  static void list(auto& self, auto& field) {
    field("file", self.file);
    field("address", self.address);
    field("size", self.size);
  }
};

template <>
struct Fields<Refusal> {
  static void list(auto& self, auto& field) {
    field("step", self.step);
    field("program", self.program);
    field("stage", self.stage);
    field("code", self.code);
    field("log", self.log);
  }
};

template <>
struct Fields<FieldValues> {
  static void list(auto& self, auto& field) {
    field("examined", self.examined);
    field("faults", self.faults);
    field("values", self.values);
  }
};

template <>
struct Fields<EventRecords> {
  static void list(auto& self, auto& field) {
    field("buffer", self.buffer);
    field("event", self.event);
    field("count", self.count);
    field("fields", self.fields);
    field("samples", self.samples);
  }
};

template <>
struct Fields<ProgramRuns> {
  static void list(auto& self, auto& field) {
    field("name", self.name);
    field("section", self.section);
    field("attached", self.attached);
    field("runs", self.runs);
    field("misses", self.misses);
    field.sparse("misses_are_unknown", self.misses_are_unknown);
  }
};

template <>
struct Fields<Recording> {
  static void list(auto& self, auto& field) {
    field("events", self.events);
    field("overruns", self.overruns);
    field("files_before", self.files_before);
    field("files", self.files);
    field("programs", self.programs);
    field.sparse("overflow", self.overflow);
    field("output", self.output);
    field("stimulus_failure", self.stimulus_failure);
  }
};

template <>
struct Fields<TrialOutcome> {
  static void list(auto& self, auto& field) {
    field("recordings", self.recordings);
    field("refusals", self.refusals);
    field("files", self.files);
    field("kernel_log", self.kernel_log);
    field("costs", self.costs);
  }
};

template <>
struct Fields<Request> {
  static void list(auto& self, auto& field) {
    field("folder", self.folder);
    field("variables", self.variables);
    field("measure", self.measure);
    field("command", self.command);
    field("examine", self.examine);
    field("trial", self.trial);
    field("fetch", self.fetch);
    field.sparse("time_limit_ms", self.time_limit_ms);
  }
};

template <>
struct Fields<Observation> {
  static void list(auto& self, auto& field) {
    field("seen", self.seen);
    field("lost", self.lost);
    field("lost_is_estimate", self.lost_is_estimate);
    field("counters", self.counters);
    field("latency", self.latency);
    field("functions", self.functions);
    field("gauges", self.gauges);
    field("trace", self.trace);
    field("samples", self.samples);
    field("layers", self.layers);
    field.sparse("peak", self.peak);
    field.sparse("lost_is_unknown", self.lost_is_unknown);
    field.sparse("skipped", self.skipped);
  }
};

template <>
struct Fields<ProcessSample> {
  static void list(auto& self, auto& field) {
    field("speed", self.speed);
    field("control_speed", self.control_speed);
    field("latency_speed", self.latency_speed);
    field("control_latency_speed", self.control_latency_speed);
    field("operations", self.operations);
    field("observation", self.observation);
  }
};

template <>
struct Fields<WindowWeight> {
  static void list(auto& self, auto& field) {
    field("window", self.window);
    field("kernel_only", self.kernel_only);
    field("weight", self.weight);
  }
};

template <>
struct Fields<Measurement> {
  static void list(auto& self, auto& field) {
    field("operations", self.operations);
    field("cost", self.cost);
    field("control_cost", self.control_cost);
    field("consumer_cost", self.consumer_cost);
    field("latency_p50", self.latency_p50);
    field("latency_p99", self.latency_p99);
    field.sparse("control_latency_p50", self.control_latency_p50);
    field.sparse("kernel_thread_cost", self.kernel_thread_cost);
    field("latency", self.latency);
    field("observation", self.observation);
    field("profile", self.profile);
    field("warnings", self.warnings);
    field.sparse("processes", self.processes);
    field.sparse("kernel_work", self.kernel_work);
    field.sparse("kept_libc", self.kept_libc);
    field.sparse("rounds", self.rounds);
  }
};

template <>
struct Fields<CodeRange> {
  static void list(auto& self, auto& field) {
    field("function", self.function);
    field("start", self.start);
    field("end", self.end);
  }
};

template <>
struct Fields<CodeMap> {
  static void list(auto& self, auto& field) { field("ranges", self.ranges); }
};

template <>
struct Fields<Reply> {
  static void list(auto& self, auto& field) {
    field("environment", self.environment);
    field("under_workload", self.under_workload);
    field("outcome", self.outcome);
    field.sparse("problem", self.problem);
    field.sparse("kernel_lacks", self.kernel_lacks);
    field.sparse("kernel_reports", self.kernel_reports);
    field.sparse("boot_reports", self.boot_reports);
    field("measurement", self.measurement);
    field("exit_status", self.exit_status);
    field("capabilities", self.capabilities);
    field("trial", self.trial);
    field.sparse("disturbances", self.disturbances);
    field("code_map", self.code_map);
    field("attachment_size", self.attachment_size);
  }
};

}  // namespace tracegate::json

namespace tracegate {

namespace {

template <typename Message>
Message change_texts(const Message& message, const TextChange& change) {
  json::Json tree = json::write(message);
  for (std::vector<json::Json*> open{&tree}; !open.empty();) {
    json::Json& node = *open.back();
    open.pop_back();
    if (node.is_string()) node = change(node.get<std::string>());
    if (!node.is_structured()) continue;
    for (json::Json& child : node) open.push_back(&child);
  }
  Message changed;
  json::read(tree, changed);
  return changed;
}

}  // namespace

std::string request_to_json(const Request& request) {
  return json::dump(json::write(request));
}

Request request_from_json(std::string_view text) {
  Request request;
  json::read(json::parse(text), request);
  return request;
}

Request with_texts_changed(const Request& request, const TextChange& change) {
  return change_texts(request, change);
}

ProbeAttachment with_texts_changed(const ProbeAttachment& probe, const TextChange& change) {
  return change_texts(probe, change);
}

std::string reply_to_json(const Reply& part) {
  return json::dump(json::write(part));
}

void merge_reply_part(std::string_view text, Reply& reply) {
  json::read(json::parse(text), reply);
}

}  // namespace tracegate
