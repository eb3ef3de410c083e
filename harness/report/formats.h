#pragma once

// Every report is a pure function of a stored document, so `tracegate report` can render it again anywhere.
//
// All that a report quotes may come from a kernel's console or a user's program, and ends up in a terminal, a
// pull request or a browser. So the wording and the tables are built once, from raw text, and each format
// escapes them on its way out. This folder has what the formats share; result/, validation/ and history/ have
// the reports of each document.

#include <span>
#include <string>
#include <string_view>

#include "model/result.h"
#include "model/validation.h"
#include "report/style.h"

namespace tracegate {

template <typename Document>
struct OutputFormat {
  std::string_view name;
  std::string_view file_name;  // in the --out folder; empty if it is not written there
  std::string (*render)(const Document&, const Style&);
  std::string_view why_empty = {};  // for a format that may have nothing to show; then it leaves no file
};
using ReportFormat = OutputFormat<Result>;
using ValidationFormat = OutputFormat<Validation>;

// The default comes first.
std::span<const ReportFormat> report_formats();
std::span<const ValidationFormat> validation_formats();

// Each takes a judged result.
std::string render_text(const Result& result, const Style& style);
std::string render_html(const Result& result, const Style& style);
std::string render_svg(const Result& result, const Style& style);
std::string render_folded(const Result& result, const Style& style);
std::string render_junit(const Result& result, const Style& style);
std::string render_markdown(const Result& result, const Style& style);
std::string render_mail(const Result& result, const Style& style);
std::string render_ktap(const Result& result, const Style& style);
std::string render_csv(const Result& result, const Style& style);
std::string render_benchfmt(const Result& result, const Style& style);
std::string render_github(const Result& result, const Style& style);
std::string render_gbench(const Result& result, const Style& style);

// Each takes a validation whose verdict is set.
std::string render_validation_text(const Validation& validation, const Style& style);
std::string render_validation_html(const Validation& validation, const Style& style);
std::string render_validation_junit(const Validation& validation, const Style& style);
std::string render_validation_markdown(const Validation& validation, const Style& style);
std::string render_validation_ktap(const Validation& validation, const Style& style);
std::string render_validation_github(const Validation& validation, const Style& style);
std::string render_validation_csv(const Validation& validation, const Style& style);

}  // namespace tracegate
