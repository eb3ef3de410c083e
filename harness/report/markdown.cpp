#include <fmt/core.h>

#include "report/explanations.h"
#include "report/figures.h"
#include "report/formats.h"
#include "report/markdown_writer.h"
#include "report/summary.h"

namespace tracegate {
namespace {

using namespace markdown;

void add_remarks(Strings& blocks, const std::vector<CellRemark>& remarks) {
  for (const CellRemark& remark : remarks) {
    blocks.push_back(
        fmt::format("**{}** {}\n{}", remark.word, escaped(remark.cells), code_block(remark.text)));
  }
}

std::string render_kernels(const Result& result) {
  std::string text;
  for (const KernelRun& kernel : result.kernels) {
    const std::string& release = kernel.environment.release;
    text += fmt::format("- **{}**: {}{}; figures in {}\n", escaped(kernel.label),
                        release.empty() ? "" : escaped(release) + ", ", clock_description(kernel),
                        cost_unit(kernel));
  }
  if (!result.judged_against.empty()) text += "- Judged against " + escaped(result.judged_against) + "\n";
  return text;
}

std::string render_table(const Result& result) {
  Strings headings{"scenario", "tracer"};
  Strings rule{":--", ":--"};
  std::map<std::string, bool> shows_change;
  bool needs_legend = false;
  for (const KernelRun& kernel : result.kernels) {
    const bool has_change = shows_change[kernel.label] = has_changes(result, kernel);
    needs_legend |= has_change;
    headings.insert(headings.end(), {escaped(kernel.label) + " cost", "overhead"});
    if (has_change) headings.emplace_back("change");
    rule.resize(headings.size(), "--:");
    headings.emplace_back("verdict");
    rule.emplace_back(":--");
  }

  std::string text = table_row(headings) + table_row(rule);
  for (const auto& [scenario, tracers] : scenario_rows(result)) {
    for (const std::string& tracer : tracers) {
      Strings row{tracer == tracers.front() ? "**" + escaped(scenario) + "**" : "", escaped(tracer)};
      for (const KernelRun& kernel : result.kernels) {
        const Cell* const cell = result.find_cell(kernel.label, scenario, tracer);
        const Figures figures = cell != nullptr ? figures_of(result, *cell) : Figures{};
        row.insert(row.end(), {figures.cost, figures.overhead});
        if (shows_change[kernel.label]) row.push_back(figures.change);
        row.push_back(figures.colour == Colour::red ? "**" + figures.verdict + "**" : figures.verdict);
      }
      text += table_row(row);
    }
  }
  return needs_legend ? text + "\n" + change_legend + "\n" : text;
}

}  // namespace

std::string render_markdown(const Result& result, const Style& /*style*/) {
  Strings blocks{fmt::format("## tracegate: {}\n\n{}\n", verdict_word(result.verdict),
                             escaped(verdict_summary(result)))};
  add_remarks(blocks, problems_of(result));
  add_remarks(blocks, improvements_of(result));
  blocks.push_back("### Costs\n\n" + render_kernels(result));
  if (!result.cells.empty()) blocks.push_back(render_table(result));
  add_remarks(blocks, warnings_of(result));
  if (!result.notes.empty()) {
    blocks.push_back("### Differences from the baseline\n\n" + code_block(join(result.notes, "\n")));
  }
  if (const std::string profiles = describe_profiles(result); !profiles.empty()) {
    blocks.push_back("<details><summary>By function</summary>\n\n" + code_block(profiles) + "\n</details>\n");
  }
  return fit_comment(blocks, "result.json");
}

}  // namespace tracegate
