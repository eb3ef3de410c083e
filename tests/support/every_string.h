#pragma once

// A result and a validation with every member filled, and the same given text in each that holds any.

#include "model/validation.h"
#include "support/results.h"

namespace tracegate::made_up {

inline constexpr const char* some_time = "2026-01-31T12:00:00Z";

inline KernelRun kernel_saying(const std::string& text, const std::string& label) {
  return {
      .label = label,
      .spec = text,
      .clock = Clock::instructions,
      .environment = {text, text, text, text, text, text, text, text, text, {text}, 1, text, text, text, 1},
      .config = {{text, text}}};
}

// Six cells: one that fails, and one of each other status.
inline Result result_saying(const std::string& text, const std::string& name) {
  const KernelRun kernel = kernel_saying(text, name);
  Result made{.title = text,
              .tool_version = text,
              .created = text,
              .command = {text},
              .kernels = {kernel},
              .machine = MachineProfile{.name = text,
                                        .ghz = 3,
                                        .guest = GuestCpu{"GenuineIntel", 6, 85, 4},
                                        .calibration = Calibration{text, text, some_time, 20, 0.1, 0.3}},
              .rate = 1000,
              .verdict = Verdict::fail,
              .judged_against = text,
              .judged_on = text,
              .notes = {text}};
  for (const std::string& price : price_names()) made.machine->prices[price] = 1;
  const EventRates traps{{name_of_event(CpuEvent::traps), 1}};
  const EventCounts counts{traps, traps};
  for (const Status status : {Status::pass, Status::fail, Status::inconclusive, Status::fresh,
                              Status::unsupported, Status::error}) {
    const std::string tracer = made.cells.empty() ? control_tracer : name + std::to_string(made.cells.size());
    Cell& one = made.cells.emplace_back(cell(kernel, name, tracer, 2000, 1000));
    one.setup = one.contents = {{text, text}};
    one.rules.gate = {0.02, {{text, 0.1}}};
    one.rules.max_overhead = {0.25, 200, 150};
    add_counter(one, text, 2);
    add_counter(one, text + "2", 0, CounterState::not_supported);
    one.metrics[text] = {3, 2, 4, text, true};
    one.judgement.changes[text] = {.baseline = 2, .change = 0.5, .tolerance = 0.1};
    one.samples.control_cost = {1000};
    one.samples.latency.record(2000);
    one.samples.function_latency.record(800);
    one.functions = {{text, 10, 800, 790, 900}};
    one.profile = {.sampled = true,
                   .functions = {{text, 2000}},
                   .repeating = {text},
                   .stacks = {{text, 2000}},
                   .inclusive = {{text, 2000}},
                   .calls = {{text, 1}},
                   .source_lines = {{text, {text}}}};
    one.judgement.cause = {{{text, 0, 1000, 2000, 1, 2}}, {text}, {text}, {{text, 1, 2}}};
    one.shared_lines = {{{text, 8, {text}, true}, 1, true, {text}, {text}}};
    one.memory = {256, {{text, {64, 32, text, text}}}};
    one.judgement.explanation =
        one.judgement.overhead_explanation = {{text, 1000, 2000, true}, {text + "2", std::nullopt, 5}};
    one.judgement.reference_stacks = {{text, 1000}};
    one.layers = {{text, one.rules, one.events}};
    one.trace = text;
    one.recorded = one.profile;
    one.cpu_events = {counts, counts, counts, traps, {{name_of_event(CpuEvent::traps), {{text, 1}}}}};
    one.judgement.reference_events = {counts};
    one.cpu_share = 0.01;
    one.warnings = {text};
    if (status == Status::unsupported) set_unmeasured(one, Outcome::unsupported, text);
    if (status == Status::error) set_unmeasured(one, Outcome::error, text);
    one.judgement.status = status;
    one.judgement.reason = text;
    one.judgement.improved = status == Status::pass;
  }
  made.reason = text;
  return made;
}

// A probe of each status, and then one whose failure is expected.
inline Validation validation_saying(const std::string& text, const std::string& name) {
  Validation made{.tool_version = text,
                  .created = text,
                  .command = {text},
                  .stimulus = text,
                  .kernels = {kernel_saying(text, name)},
                  .verdict = Verdict::fail};
  const Finding finding{1, 2, 3, text, text, {text}};
  using enum ProbeStatus;
  for (const ProbeStatus status :
       {error, crashed, rejected, silent, suspect, lossy, over_budget, unexercised, ok, rejected}) {
    made.probes.push_back({.name = text + std::to_string(made.probes.size()),
                           .source = text,
                           .kernel = name,
                           .status = status,
                           .finding = finding,
                           .notes = {finding},
                           .error_code = text,
                           .hits = 100,
                           .lost = status == lossy ? 50U : 0U,
                           .parts = {{text, 100}},
                           .samples = {text},
                           .cost_per_hit = figure(777, text),
                           .modules = {text}});
  }
  made.probes.back().expected = true;
  return made;
}

}  // namespace tracegate::made_up
