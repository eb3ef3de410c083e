#include "scenario/keys.h"

#include <fmt/format.h>

#include "model/result.h"

namespace tracegate {
namespace {

const Strings top_level_keys{"name", "description", "workload", "gate", "tracer"};
const Strings workload_keys{"builtin", "command",    "benchmark",   "operations", "files",
                            "cpus",    "filesystem", "filter",      "setup",      "teardown",
                            "server",  "ready",      "environment", "metrics",    "package",
                            "user",    "cgroup",     "sysctl",      "mounts",     "speed_up"};
const Strings gate_keys{"tolerance", "metrics"};
const Strings tracer_keys{"name",     "type",         "scope", "events_per_op", "events_tolerance",
                          "max_lost", "max_overhead", "gate"};

// `described` holds a tracer's keys or a built-in's parameters.
void add_keys(const auto& described, Strings& keys) {
  for (const auto& key : described) add_once(keys, key.name);
}

Strings types_with_key(std::string_view name, const Vocabulary& vocabulary) {
  Strings types;
  for (const TracerSchema& schema : vocabulary.tracers) {
    if (std::ranges::count(schema.keys, name, &Key::name) > 0) types.emplace_back(schema.type);
  }
  return types;
}

Strings builtins_with_key(std::string_view name, const Vocabulary& vocabulary) {
  Strings builtins;
  for (const auto& [builtin, parameters] : vocabulary.parameters) {
    if (std::ranges::count(parameters, name, &Parameter::name) > 0) builtins.push_back(builtin);
  }
  return builtins;
}

// Empty for a key that belongs nowhere.
std::string home_of(const std::string& key, const Vocabulary& vocabulary) {
  if (is_one_of(key, top_level_keys)) return "at the top level, outside any table";
  if (key == "metrics") return "under [gate] or [tracer.gate], or under [workload] for a command's output";
  if (is_one_of(key, workload_keys)) return "under [workload]";
  if (is_one_of(key, gate_keys)) return "under [gate], or under [tracer.gate] for one tracer";
  if (is_one_of(key, tracer_keys)) return "directly under a [[tracer]]";
  if (is_one_of(key, named_metrics()) || is_one_of(key, resource_metrics) || is_estimate(key) ||
      key == "counter" || key.starts_with(metric::counter_prefix)) {
    return "under [gate.metrics], or under [tracer.gate.metrics] for one tracer";
  }
  const Strings types = types_with_key(key, vocabulary);
  if (!types.empty()) return "directly under a [[tracer]] of type " + join(types, " or ");
  return builtins_with_key(key, vocabulary).empty() ? "" : "under [workload]";
}

void check_keys(const Field& table, const Strings& keys, std::string_view place,
                const Vocabulary& vocabulary) {
  table.allow_only(keys, place, [&](const std::string& key) {
    const std::string home = home_of(key, vocabulary);
    return home.empty() ? home : fmt::format("'{}' belongs {}", key, home);
  });
}

}  // namespace

void check_top_level_keys(const Field& table, const Vocabulary& vocabulary) {
  check_keys(table, top_level_keys, "at the top level", vocabulary);
}

void check_workload_keys(const Field& table, const Vocabulary& vocabulary) {
  Strings keys = workload_keys;
  for (const auto& [builtin, parameters] : vocabulary.parameters) add_keys(parameters, keys);
  check_keys(table, keys, "in [workload]", vocabulary);
}

void check_builtin_keys(const Field& table, const std::string& builtin, const Vocabulary& vocabulary) {
  for (const Field& entry : table.entries()) {
    const Strings owners = builtins_with_key(entry.key(), vocabulary);
    if (owners.empty() || is_one_of(builtin, owners)) continue;
    if (builtin.empty()) entry.fail_at_key(fmt::format("'{}' goes only with 'builtin'", entry.key()));
    entry.fail_at_key(fmt::format("the built-in workload '{}' has no '{}'", builtin, entry.key()),
                      "those that have: " + join(owners, ", "));
  }
}

void check_gate_keys(const Field& table, const Vocabulary& vocabulary) {
  check_keys(table, gate_keys, "in a gate", vocabulary);
}

void check_tracer_keys(const Field& table, const TracerSchema& schema, const Vocabulary& vocabulary) {
  Strings keys = tracer_keys;
  add_keys(schema.keys, keys);
  check_keys(table, keys, fmt::format("in a tracer of type {}", schema.type), vocabulary);
}

void check_untyped_tracer_keys(const Field& table, const Vocabulary& vocabulary) {
  Strings keys = tracer_keys;
  for (const TracerSchema& schema : vocabulary.tracers) add_keys(schema.keys, keys);
  check_keys(table, keys, "in a tracer", vocabulary);
}

Strings named_metrics() {
  return {metric::cost,
          metric::overhead,
          metric::slowdown,
          metric::consumer_cost,
          metric::kernel_cost,
          metric::user_cost,
          metric::kernel_thread_cost,
          metric::tracer_cost,
          metric::events_per_op,
          metric::latency_overhead,
          metric::latency_slowdown,
          metric::latency_p50,
          metric::latency_p99,
          metric::function_latency_p50,
          metric::function_latency_p99,
          metric::verified_instructions};
}

}  // namespace tracegate
