tracegate_library(model
  SOURCES alternatives.cpp bpf.cpp config_text.cpp cpu_events.cpp machine_profile.cpp documents.cpp history.cpp history_reader.cpp kernel_report.cpp messages.cpp
          mid_median.cpp migration.cpp object_setup.cpp observation.cpp resources.cpp result.cpp soundness.cpp stacks.cpp validation.cpp
          wall.cpp
  USES base
  PRIVATE Boost::headers nlohmann_json::nlohmann_json simdjson::simdjson)
# Or the agent would load simdjson in every guest.
set_source_files_properties(history_reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
