tracegate_library(report
  SOURCES axis.cpp baseline_text.cpp benchfmt.cpp csv.cpp exchange.cpp explanations.cpp figures.cpp folded.cpp
          formats.cpp gbench.cpp github.cpp history_findings.cpp history_formats.cpp history_html.cpp history_text.cpp
          html_page.cpp junit.cpp junit_writer.cpp ktap.cpp markdown.cpp markdown_writer.cpp
          overhead_chart.cpp probe_diagnostics.cpp probe_figures.cpp readings.cpp selfcheck_text.cpp style.cpp
          summary.cpp table.cpp text.cpp text_tables.cpp validation_junit.cpp validation_markdown.cpp
          validation_text.cpp html/changes.cpp html/costs.cpp html/flames.cpp html/functions.cpp
          html/latency.cpp html/result_page.cpp html/setting.cpp html/validation_page.cpp
  USES judge
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

embed_templates(tracegate_report
  change_table.html changes.html chart.css chart.svg costs.html flames.css flames.html flames.js
  function_table.html latency.html latency_table.html overhead.html probes.html repeating.html report.css
  page.css page.html
  history.css history_chart.html history_finding.html history_shifts.html history_trends.html)
