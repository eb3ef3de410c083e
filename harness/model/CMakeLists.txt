tracegate_library(model
  SOURCES documents.cpp messages.cpp observation.cpp result.cpp stacks.cpp validation.cpp
  USES base
  PRIVATE nlohmann_json::nlohmann_json)
