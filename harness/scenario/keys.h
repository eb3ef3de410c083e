#pragma once

#include "scenario/scenario.h"
#include "toml/field.h"

namespace tracegate {

// The keys of each table of a scenario. Each check refuses any other key, with the nearest spelling or the
// table where it belongs.

void check_top_level_keys(const Field& table, const Vocabulary& vocabulary);
void check_workload_keys(const Field& table, const Vocabulary& vocabulary);
// Refuses the parameters of other built-ins; all of them if `builtin` is empty.
void check_builtin_keys(const Field& table, const std::string& builtin, const Vocabulary& vocabulary);
void check_gate_keys(const Field& table, const Vocabulary& vocabulary);
void check_tracer_keys(const Field& table, const TracerSchema& schema, const Vocabulary& vocabulary);
// For a tracer whose type is not given: the keys of every type pass.
void check_untyped_tracer_keys(const Field& table, const Vocabulary& vocabulary);

// Every metric but the counters.
Strings named_metrics();

}  // namespace tracegate
