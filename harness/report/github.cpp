// Workflow commands, which GitHub Actions turns into annotations.

#include <fmt/format.h>

#include "base/files.h"
#include "report/formats.h"
#include "report/summary.h"
#include "report/validation/diagnostics.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

// Each command stays on one line, so no text can start another.
std::string workflow_text(std::string_view text, std::string_view also = "") {
  std::string encoded;
  for (const char c : printable(text)) {
    const bool is_special = c == '%' || c == '\n' || contains(also, {&c, 1});
    encoded += is_special ? fmt::format("%{:02X}", c) : std::string{c};
  }
  return encoded;
}

std::string workflow_property(const char* name, std::string_view value) {
  return fmt::format("{}={}", name, workflow_text(value, ":,"));
}

std::string workflow_command(const char* level, const Strings& properties, std::string_view message) {
  return fmt::format("::{} {}::{}\n", level, join(properties, ","), workflow_text(message));
}

std::string verdict_command(Verdict verdict, std::string_view summary) {
  return workflow_command(verdict == Verdict::pass ? "notice" : "error",
                          {workflow_property("title", "tracegate " + verdict_word(verdict))}, summary);
}

}  // namespace

std::string render_github(const Result& result, const Style& /*style*/) {
  std::string commands;
  const auto add = [&](const char* level, const CellRemark& remark) {
    commands +=
        workflow_command(level, {workflow_property("title", remark.word + " " + remark.cells)}, remark.text);
  };
  for (const CellRemark& remark : problems_of(result))
    add(remark.colour == Colour::red ? "error" : "warning", remark);
  for (const CellRemark& remark : machine_warnings_of(result)) add("warning", remark);
  return commands + verdict_command(result.verdict, verdict_summary(result));
}

std::string render_validation_github(const Validation& validation, const Style& /*style*/) {
  using Kind = ProbeDiagnostic::Kind;
  std::string commands;
  for (const auto& [kind, diagnostic] : diagnostics_of(validation)) {
    Strings properties{workflow_property("title", diagnostic.severity)};
    if (diagnostic.file != "-e") {
      properties.push_back(workflow_property("file", fs::path(diagnostic.file).lexically_normal().native()));
      if (diagnostic.span.line > 0) properties.push_back(fmt::format("line={}", diagnostic.span.line));
      if (diagnostic.span.line > 0 && diagnostic.span.column > 0)
        properties.push_back(fmt::format("col={}", diagnostic.span.column));
    }
    std::string message = diagnostic.message;
    for (const std::string& hint : diagnostic.hints) message += hint.empty() ? "" : "\nhint: " + hint;
    const char* const level = kind >= Kind::error ? "error" : kind == Kind::expected ? "notice" : "warning";
    commands += workflow_command(level, properties, message);
  }
  return commands + verdict_command(validation.verdict, verdict_summary(validation));
}

}  // namespace tracegate
