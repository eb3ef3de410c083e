tracegate_library(report
  SOURCES baseline_text.cpp figures.cpp formats.cpp junit.cpp markdown.cpp readings.cpp style.cpp summary.cpp
          table.cpp text.cpp text_tables.cpp
  USES judge
  PRIVATE pugixml::pugixml)
