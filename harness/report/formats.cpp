#include "report/formats.h"

#include <array>

#include "model/documents.h"

namespace tracegate {

std::span<const ReportFormat> report_formats() {
  static constexpr auto formats = std::to_array<ReportFormat>({
      {"text", "", render_text},
      {"json", "result.json", render_json},
      {"junit", "junit.xml", render_junit},
      {"markdown", "summary.md", render_markdown},
      {"html", "report.html", render_html},
      {"svg", "", render_svg, "the result has no tracer to chart"},
      {"folded", "stacks.folded", render_folded, "the result has no call stacks; run with --explain"},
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
      {"json", "validation.json", render_validation_json},
      {"junit", "junit.xml", render_validation_junit},
      {"markdown", "summary.md", render_validation_markdown},
      {"html", "report.html", render_validation_html},
      {"ktap", "", render_validation_ktap},
      {"csv", "", render_validation_csv},
      {"github", "", render_validation_github},
  });
  return formats;
}

std::string render_validation_json(const Validation& validation, const Style& /*style*/) {
  return validation_to_json(validation);
}

std::string render_json(const Result& result, const Style& /*style*/) {
  return result_to_json(result);
}

}  // namespace tracegate
