tracegate_library(report
  SOURCES baseline_text.cpp explanations.cpp figures.cpp formats.cpp junit.cpp junit_writer.cpp markdown.cpp
          markdown_writer.cpp probe_diagnostics.cpp probe_figures.cpp readings.cpp style.cpp summary.cpp
          table.cpp text.cpp text_tables.cpp validation_junit.cpp validation_markdown.cpp validation_text.cpp
  USES judge
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

target_sources(tracegate_report PRIVATE benchfmt.cpp csv.cpp exchange.cpp gbench.cpp ktap.cpp)
target_sources(tracegate_report PRIVATE history_findings.cpp history_formats.cpp history_html.cpp history_text.cpp)
target_sources(tracegate_report PRIVATE selfcheck_text.cpp)

target_sources(tracegate_report PRIVATE
  axis.cpp folded.cpp html_page.cpp overhead_chart.cpp html/changes.cpp html/costs.cpp html/flames.cpp
  html/functions.cpp html/latency.cpp html/result_page.cpp html/setting.cpp html/validation_page.cpp)
embed_templates(tracegate_report
  change_table.html changes.html chart.css chart.svg costs.html flames.css flames.html flames.js
  function_table.html latency.html latency_table.html overhead.html probes.html repeating.html report.css
  page.css page.html
  history.css history_chart.html history_finding.html history_shifts.html history_trends.html)
