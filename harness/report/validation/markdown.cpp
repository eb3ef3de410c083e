#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "report/formats.h"
#include "report/markdown_writer.h"
#include "report/numbers.h"
#include "report/summary.h"
#include "report/validation/diagnostics.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

using Kind = ProbeDiagnostic::Kind;

constexpr std::size_t widest_name = 60;
// A longer matrix leaves out the probes that are ok everywhere.
constexpr std::size_t most_probe_rows = 30;
// So that one verifier's log cannot crowd out the other findings.
constexpr std::size_t most_details = 30;

void add_diagnostics(Strings& blocks, const std::vector<ProbeDiagnostic>& all, Kind kind, const char* title) {
  std::string heading = fmt::format("### {}\n\n", title);
  for (const ProbeDiagnostic& one : all) {
    if (one.kind != kind) continue;
    Diagnostic diagnostic = one.diagnostic;
    if (Strings& details = diagnostic.details; details.size() > most_details) {
      const std::string gap = fmt::format("({} left out)", count_of(details.size() - most_details, "line"));
      details.insert(details.erase(details.begin() + most_details / 2, details.end() - most_details / 2),
                     gap);
    }
    blocks.push_back(std::exchange(heading, "") + markdown::code_block(diagnostic.render()));
  }
}

std::string render_setting(const Validation& validation) {
  std::string text;
  for (const KernelRun& kernel : validation.kernels) {
    const std::string& release = kernel.environment.release;
    text += fmt::format("- **{}**{}\n", markdown::escaped(kernel.label),
                        release.empty() ? "" : ": " + markdown::escaped(release));
  }
  if (validation.stimulus.empty()) return text + "- Stimulus: built-in\n";
  return text + "- Stimulus:\n\n" + markdown::code_block(validation.stimulus);
}

std::string render_matrix(const Validation& validation) {
  std::vector<ProbeRow> rows = probe_rows(validation);
  const auto is_ok = [](const ProbeRow& row) {
    return std::all_of(row.reports.begin(), row.reports.end(),
                       [](const ProbeReport* probe) { return probe->status == ProbeStatus::ok; });
  };
  const std::size_t left_out = rows.size() > most_probe_rows ? std::erase_if(rows, is_ok) : 0;
  std::string rest = left_out == 0 ? ""
                                   : fmt::format("Not listed: {} with no fault on any kernel.\n",
                                                 count_of(left_out, "probe"));
  if (rows.empty()) return rest;

  std::string text = markdown::render_table(
      probe_table(validation, rows, short_names(rows, widest_name), validation.kernels));
  if (const std::string legend = matrix_legend(validation); !legend.empty())
    text += "\n" + markdown::escaped(legend) + "\n";
  return rest.empty() ? text : text + "\n" + rest;
}

}  // namespace

std::string render_validation_markdown(const Validation& validation, const Style& /*style*/) {
  const std::vector<ProbeDiagnostic> diagnostics = diagnostics_of(validation);
  Strings blocks{fmt::format("## tracegate validate: {}\n\n{}\n", verdict_word(validation.verdict),
                             markdown::escaped(verdict_summary(validation)))};
  add_diagnostics(blocks, diagnostics, Kind::failure, "Failures");
  add_diagnostics(blocks, diagnostics, Kind::error, "Errors");
  blocks.push_back("### Probes\n\n" + render_setting(validation));
  if (!validation.probes.empty()) blocks.push_back(render_matrix(validation));
  add_diagnostics(blocks, diagnostics, Kind::unexercised, "Unexercised");
  add_diagnostics(blocks, diagnostics, Kind::warning, "Warnings");
  add_diagnostics(blocks, diagnostics, Kind::expected, "Expected failures");
  return markdown::fit_comment(blocks, "validation.json");
}

}  // namespace tracegate
