tracegate_unit_test(report SOURCES report_test.cpp validation_test.cpp PRIVATE pugixml::pugixml)
