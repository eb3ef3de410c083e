tracegate_library(probe_input
  SOURCES sourced_text.cpp input/bpftrace_text.cpp input/effects.cpp input/line_kinds.cpp input/load.cpp
          input/pasted_text.cpp input/perf_spec.cpp input/places.cpp input/plain_lines.cpp input/prompts.cpp
          input/recipe.cpp input/shell_output.cpp input/shell_state.cpp input/shell_syntax.cpp
          input/shell_words.cpp input/toml_probe.cpp input/toml_text.cpp input/wrappers.cpp
          definition.cpp
  USES model toml)

tracegate_library(probe
  SOURCES bpf_buffers.cpp bpf_object.cpp bpftrace.cpp confine.cpp hist_table.cpp kernel_facts.cpp
          member_path.cpp perf_resolver.cpp record_summary.cpp sinks.cpp stage.cpp tracing_state.cpp
          trial_plan.cpp trigger.cpp
  USES probe_input sys
  PRIVATE PkgConfig::libbpf)
