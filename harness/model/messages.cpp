#include "model/messages.h"

#include "model/json_fields.h"

namespace tracegate::json {

template <>
struct Fields<MeasureRequest> {
  static void list(auto& self, auto& field) {
    field("clock", self.clock);
    field("builtin", self.workload.builtin);
    field("command", self.workload.command);
    field("operations", self.workload.operations);
    field("type", self.tracer.type);
    field("settings", self.tracer.settings.values);
    field("scope", self.tracer.scope);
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
  }
};

template <>
struct Fields<Measurement> {
  static void list(auto& self, auto& field) {
    field("operations", self.operations);
    field("cost", self.cost);
    field("control_cost", self.control_cost);
    field("latency_p50", self.latency_p50);
    field("latency_p99", self.latency_p99);
    field("latency", self.latency);
    field("observation", self.observation);
    field("warnings", self.warnings);
  }
};

template <>
struct Fields<Reply> {
  static void list(auto& self, auto& field) {
    field("environment", self.environment);
    field("under_workload", self.under_workload);
    field("outcome", self.outcome);
    field.sparse("problem", self.problem);
    field("measurement", self.measurement);
    field("exit_status", self.exit_status);
    field("capabilities", self.capabilities);
  }
};

}  // namespace tracegate::json

namespace tracegate {

std::string request_to_json(const Request& request) {
  return json::dump(json::write(request));
}

Request request_from_json(std::string_view text) {
  Request request;
  json::read(json::parse(text), request);
  return request;
}

std::string reply_to_json(const Reply& part) {
  return json::dump(json::write(part));
}

void merge_reply_part(std::string_view text, Reply& reply) {
  json::read(json::parse(text), reply);
}

}  // namespace tracegate
