tracegate_unit_test(model SOURCES model_test.cpp PRIVATE nlohmann_json::nlohmann_json)
