tracegate_library(report
  SOURCES axis.cpp baseline_text.cpp calibration_text.cpp csv.cpp formats.cpp github.cpp html_page.cpp html_setting.cpp
          html_table.cpp junit.cpp ktap.cpp markdown.cpp numbers.cpp programs.cpp selfcheck_text.cpp style.cpp summary.cpp
          table.cpp history/findings.cpp history/html.cpp history/text.cpp result/benchfmt.cpp
          result/estimates.cpp result/explanations.cpp result/figures.cpp result/folded.cpp result/gbench.cpp
          result/overhead_chart.cpp result/mail.cpp result/readings.cpp result/resources.cpp result/text.cpp result/trends.cpp result/html/trends.cpp validation/diagnostics.cpp
          validation/figures.cpp validation/html.cpp validation/text.cpp result/html/changes.cpp
          result/html/flames.cpp result/html/functions.cpp result/html/latency.cpp result/html/page.cpp
  USES judge
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml)

embed_templates(tracegate_report
  changes.html chart.css chart.svg flames.css flames.html flames.js latency.html overhead.html repeating.html
  report.css page.css page.html history.css history_chart.html history_finding.html history_trends.html)
