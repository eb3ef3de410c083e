tracegate_library(model
  SOURCES config_text.cpp documents.cpp messages.cpp observation.cpp result.cpp stacks.cpp validation.cpp
          mid_median.cpp wall.cpp
  USES base
  PRIVATE nlohmann_json::nlohmann_json)

target_sources(tracegate_model PRIVATE history.cpp history_reader.cpp)
target_link_libraries(tracegate_model PRIVATE simdjson::simdjson)
