tracegate_library(report
  SOURCES baseline_text.cpp explanations.cpp figures.cpp formats.cpp junit.cpp junit_writer.cpp markdown.cpp
          markdown_writer.cpp probe_diagnostics.cpp probe_figures.cpp readings.cpp style.cpp summary.cpp
          table.cpp text.cpp text_tables.cpp validation_junit.cpp validation_markdown.cpp validation_text.cpp
  USES judge
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

target_sources(tracegate_report PRIVATE benchfmt.cpp csv.cpp exchange.cpp gbench.cpp ktap.cpp)
target_sources(tracegate_report PRIVATE history_findings.cpp history_formats.cpp history_html.cpp history_text.cpp)

target_sources(tracegate_report PRIVATE html_page.cpp)
embed_templates(tracegate_report page.css page.html
  history.css history_chart.html history_finding.html history_shifts.html history_trends.html)
