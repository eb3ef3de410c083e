tracegate_library(probe_input
  SOURCES input/bpftrace_text.cpp input/effects.cpp input/line_kinds.cpp input/load.cpp input/pasted_text.cpp
          input/perf_spec.cpp input/places.cpp input/plain_lines.cpp input/prompts.cpp input/recipe.cpp
          input/shell_output.cpp input/shell_state.cpp input/shell_syntax.cpp input/shell_words.cpp
          input/toml_probe.cpp input/wrappers.cpp
  USES toml tracefs)

tracegate_library(probe
  SOURCES attachment.cpp batch.cpp diagnose/call_graph.cpp diagnose/fetch_reading.cpp diagnose/loss.cpp
          diagnose/names.cpp diagnose/names_used.cpp diagnose/probe_report.cpp diagnose/rejected_bpf.cpp
          diagnose/rejected_definition.cpp diagnose/rejected_trigger.cpp diagnose/rejection.cpp
          diagnose/silence.cpp diagnose/suspicion.cpp diagnose/tally.cpp plan/confine.cpp
          plan/kernel_facts.cpp plan/member_path.cpp plan/perf_resolver.cpp plan/sinks.cpp
          plan/tracing_state.cpp plan/trial_plan.cpp
  USES probe_input tracer)
