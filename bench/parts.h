#pragma once

// Each part measures one thing and prints its tables. To add one, declare it here and list it in main.cpp.

#include "base/text.h"

namespace tracegate::bench {

void tracer_overhead();
void tracer_overhead_on_arm64();
void reruns_on_arm64();
void reference_costs();
void untraced_cost();
void repeatability();
void planted_regressions();
void idle_time();

void libbpf_tools();
void own_bpftrace_tools();
void later_bpftrace_tools();

void tracer_ratios();
void repeated_cycles();
void calibrated_time();

void dummy_parameters();
void dummy_parameters_of_kernel_suite();
void kernel_suite_speed();

void exec_speed();
void scenario_speed();
void explaining();
void validation_speed();
void history_speed();
void quickstart_speed();
void growth_with_size();

// A suite of its own, since it takes long and has options.
void wall_verdicts(const Strings& arguments);

}  // namespace tracegate::bench
