#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/result.h"
#include "report/style.h"

namespace tracegate {

struct ReportFormat {
  std::string_view name;
  std::string_view file_name;  // in the --out folder; empty if it is not written there
  std::string (*render)(const Result&, const Style&);
};

// The default comes first.
std::span<const ReportFormat> report_formats();

// Each takes a judged result.
std::string render_text(const Result& result, const Style& style);
std::string render_json(const Result& result, const Style& style);
std::string render_junit(const Result& result, const Style& style);
std::string render_markdown(const Result& result, const Style& style);

}  // namespace tracegate
