tracegate_unit_test(report
  SOURCES result/formats_test.cpp result/html_test.cpp result/report_test.cpp result/trends_test.cpp
          validation/validation_test.cpp
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml tracegate_sys)
