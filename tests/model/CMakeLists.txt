tracegate_unit_test(model SOURCES model_test.cpp stored_files_test.cpp PRIVATE nlohmann_json::nlohmann_json)
