tracegate_unit_test(report
  SOURCES formats_test.cpp html_test.cpp report_test.cpp validation_test.cpp
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml tracegate_sys)
