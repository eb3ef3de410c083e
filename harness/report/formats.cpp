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
  });
  return formats;
}

std::string render_json(const Result& result, const Style& /*style*/) {
  return result_to_json(result);
}

}  // namespace tracegate
