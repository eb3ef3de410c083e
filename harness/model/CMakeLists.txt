tracegate_library(model
  SOURCES documents.cpp observation.cpp result.cpp
  USES base
  PRIVATE nlohmann_json::nlohmann_json)
