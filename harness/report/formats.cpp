#include "report/formats.h"

#include <array>

#include "model/documents.h"
#include "report/history/formats.h"

namespace tracegate {
namespace {

template <auto to_json, typename Document>
std::string render_json(const Document& document, const Style& /*style*/) {
  return to_json(document);
}

}  // namespace

std::span<const ReportFormat> report_formats() {
  static constexpr auto formats = std::to_array<ReportFormat>({
      {"text", "", render_text},
      {"json", "result.json", render_json<result_to_json, Result>},
      {"junit", "junit.xml", render_junit},
      {"markdown", "summary.md", render_markdown},
      {"html", "report.html", render_html},
      {"svg", "", render_svg, "the result has no tracer to chart"},
      {"folded", "stacks.folded", render_folded, "the result has no call stacks; run with --explain"},
      {"mail", "", render_mail},
      {"ktap", "", render_ktap},
      {"csv", "", render_csv},
      {"benchfmt", "", render_benchfmt},
      {"gbench", "", render_gbench},
      {"github", "", render_github},
  });
  return formats;
}

std::span<const ValidationFormat> validation_formats() {
  static constexpr auto formats = std::to_array<ValidationFormat>({
      {"text", "", render_validation_text},
      {"json", "validation.json", render_json<validation_to_json, Validation>},
      {"junit", "junit.xml", render_validation_junit},
      {"markdown", "summary.md", render_validation_markdown},
      {"html", "report.html", render_validation_html},
      {"ktap", "", render_validation_ktap},
      {"csv", "", render_validation_csv},
      {"github", "", render_validation_github},
  });
  return formats;
}

std::span<const HistoryFormat> history_formats() {
  static constexpr auto formats = std::to_array<HistoryFormat>({
      {"text", "", render_history_text},
      {"json", "history.json", render_json<history_to_json, History>},
      {"html", "history.html", render_history_html},
  });
  return formats;
}

}  // namespace tracegate
