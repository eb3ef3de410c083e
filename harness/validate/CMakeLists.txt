tracegate_library(validate
  SOURCES call_graph.cpp error_log.cpp fetch_reading.cpp loss.cpp names.cpp names_used.cpp probe_report.cpp
          rejected_bpf.cpp rejected_definition.cpp rejected_trigger.cpp rejection.cpp silence.cpp
          suspicion.cpp tally.cpp
  USES probe)
