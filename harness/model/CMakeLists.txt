tracegate_library(model
  SOURCES config_text.cpp documents.cpp history.cpp history_reader.cpp messages.cpp mid_median.cpp
          observation.cpp result.cpp stacks.cpp validation.cpp wall.cpp
  USES base
  PRIVATE nlohmann_json::nlohmann_json)

target_link_libraries(tracegate_model PRIVATE simdjson::simdjson)
