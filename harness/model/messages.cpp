#include "model/messages.h"

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include "model/json_fields.h"

namespace tracegate {

template <>
inline constexpr auto enum_names<Step::Kind> =
    std::to_array<std::string_view>({"write", "append", "mkdir", "rmdir", "stimulate", "price"});
template <>
inline constexpr auto enum_names<HitSource::Kind> = std::to_array<std::string_view>({"records", "histogram"});
template <>
inline constexpr auto enum_names<KernelWork> = std::to_array<std::string_view>({"none", "prompt", "delayed"});
template <>
inline constexpr auto enum_names<Gauge::Kind> = std::to_array<std::string_view>({"per_operation", "maximum",
                                                                                 "mean"});

}  // namespace tracegate

// Messages are no stable format, so a key is just its member's name: FIELDS(a) is field("a", self.a).
#define ONE_FIELD(unused, call, member) call(BOOST_PP_STRINGIZE(member), self.member);
#define FIELDS(...) BOOST_PP_SEQ_FOR_EACH(ONE_FIELD, field, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define SPARSE_FIELDS(...) \
  BOOST_PP_SEQ_FOR_EACH(ONE_FIELD, field.sparse, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

namespace tracegate::json {

void list_fields(MaybeConst<OutputMetric> auto& self, auto& field) {
  FIELDS(name, regex, pointer, unit, higher_is_better);
}

void list_fields(MaybeConst<Mount> auto& self, auto& field) {
  FIELDS(type, at, options);
}

void list_fields(MaybeConst<Surroundings> auto& self, auto& field) {
  SPARSE_FIELDS(cgroup, sysctl, mounts);
}

void list_fields(MaybeConst<PrintedOperations> auto& self, auto& field) {
  FIELDS(regex, sum);
}

void list_fields(MaybeConst<Workload> auto& self, auto& field) {
  SPARSE_FIELDS(builtin, command, printed_operations);
  FIELDS(surroundings);
  FIELDS(operations, cpus);
  field.sparse("parameters", self.parameters.values);
  SPARSE_FIELDS(benchmark, benchmark_name, setup, teardown, server, environment, metrics);
}

void list_fields(MaybeConst<SoughtValue> auto& self, auto& field) {
  FIELDS(field, pattern);
}

void list_fields(MaybeConst<Step> auto& self, auto& field) {
  FIELDS(kind, file, text, may_fail);
  SPARSE_FIELDS(alternatives);
}

void list_fields(MaybeConst<TrialRequest> auto& self, auto& field) {
  FIELDS(modules, steps, cleanup, buffers, files, object, script, stimulus, counts_instructions);
  SPARSE_FIELDS(sought, script_variables, timer_names, agent, loader_folder, instruments);
  field.sparse("object_setup", self.object_setup.values);
}

void list_fields(MaybeConst<HitSource> auto& self, auto& field) {
  FIELDS(kind, name, buffer, event, position, only_feeds);
}

void list_fields(MaybeConst<ProbeAttachment> auto& self, auto& field) {
  FIELDS(request, counting_steps, sources, lossy_buffers, kprobes);
}

void list_fields(MaybeConst<TracerSpec> auto& self, auto& field) {
  FIELDS(type);
  field("settings", self.settings.values);
  FIELDS(scope);
  SPARSE_FIELDS(probe);
}

void list_fields(MaybeConst<Visit> auto& self, auto& field) {
  FIELDS(processes, seed, planted, known_cost, seeks_kernel_work, kernel_work);
}

void list_fields(MaybeConst<MeasureRequest> auto& self, auto& field) {
  FIELDS(clock, workload, tracer);
  field.sparse("layers", self.tracer.layers);
  FIELDS(explain);
  SPARSE_FIELDS(footprint);
  if (self.clock == Clock::wall) field("visit", self.visit);
  SPARSE_FIELDS(keeps_libc, counts_memory);
}

void list_fields(MaybeConst<Gauge> auto& self, auto& field) {
  FIELDS(kind, unit, values, higher_is_better);
}

void list_fields(MaybeConst<LayerCount> auto& self, auto& field) {
  FIELDS(seen, lost);
  SPARSE_FIELDS(lost_is_estimate, skipped, lost_is_unknown);
}

void list_fields(MaybeConst<Fetch> auto& self, auto& field) {
  FIELDS(file, address, size);
}

void list_fields(MaybeConst<BpfPlace> auto& self, auto& field) {
  FIELDS(kind, target, offset);
}

void list_fields(MaybeConst<Refusal> auto& self, auto& field) {
  FIELDS(step, program, stage, code, log, place);
}

void list_fields(MaybeConst<CodeLabel> auto& self, auto& field) {
  FIELDS(instruction, text);
}

void list_fields(MaybeConst<ContextMember> auto& self, auto& field) {
  FIELDS(name, offset);
}

void list_fields(MaybeConst<BpfProgram> auto& self, auto& field) {
  FIELDS(name, places, is_timer, verifier, left_out, code, functions, lines, context_type, context_members,
         is_instrumented);
}

void list_fields(MaybeConst<BpfMap> auto& self, auto& field) {
  FIELDS(id, name, key_size, value_size, max_entries, constants);
}

void list_fields(MaybeConst<Loading> auto& self, auto& field) {
  FIELDS(programs, dropped, maps, failures, recovered, missing_files, event_formats, has_asked_kernel,
         has_tc_program, output, ending);
}

void list_fields(MaybeConst<HelperCalls> auto& self, auto& field) {
  FIELDS(instruction, calls, failures, null_failures, failed_addresses);
}

void list_fields(MaybeConst<FieldValues> auto& self, auto& field) {
  FIELDS(examined, faults, values);
}

void list_fields(MaybeConst<EventRecords> auto& self, auto& field) {
  FIELDS(buffer, event, count, fields, samples, in_interrupts);
}

void list_fields(MaybeConst<ProgramRuns> auto& self, auto& field) {
  FIELDS(name, runs, misses, misses_are_unknown, run_ns, helpers);
}

void list_fields(MaybeConst<Recording> auto& self, auto& field) {
  FIELDS(events, overruns, files_before, files, programs);
  SPARSE_FIELDS(overflow, unread, loader_ending);
  FIELDS(output, stimulus_failure);
}

void list_fields(MaybeConst<TrialOutcome> auto& self, auto& field) {
  FIELDS(recordings, refusals, loading, files, kernel_log, costs);
}

void list_fields(MaybeConst<Request> auto& self, auto& field) {
  FIELDS(folder, variables, measure, command, examine, trial, fetch);
  SPARSE_FIELDS(time_limit_ms);
}

void list_fields(MaybeConst<Observation> auto& self, auto& field) {
  FIELDS(seen, lost, lost_is_estimate, counters, latency, functions, gauges, trace, samples, layers);
  SPARSE_FIELDS(peak, lost_is_unknown, skipped);
}

void list_fields(MaybeConst<ProcessSample> auto& self, auto& field) {
  FIELDS(speed, control_speed, latency_speed, control_latency_speed, operations, observation);
}

void list_fields(MaybeConst<WindowWeight> auto& self, auto& field) {
  FIELDS(window, kernel_only, weight);
}

void list_fields(MaybeConst<Measurement> auto& self, auto& field) {
  FIELDS(operations, cost, control_cost, consumer_cost, latency_p50, latency_p99);
  SPARSE_FIELDS(control_latency_p50, kernel_thread_cost);
  FIELDS(latency, observation, profile, warnings);
  SPARSE_FIELDS(processes, kernel_work, kept_libc, rounds, programs, memory, line_names);
}

void list_fields(MaybeConst<CodeRange> auto& self, auto& field) {
  FIELDS(function, start, end);
}

void list_fields(MaybeConst<CodeMap> auto& self, auto& field) {
  FIELDS(ranges, modules);
}

void list_fields(MaybeConst<Reply> auto& self, auto& field) {
  FIELDS(environment, under_workload, outcome);
  SPARSE_FIELDS(starts_plugin, timer_handler, asks_for_lines, problem, kernel_lacks, kernel_reports,
                boot_reports);
  FIELDS(measurement, exit_status, capabilities, trial);
  SPARSE_FIELDS(disturbances);
  FIELDS(code_map, attachment_size);
}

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
