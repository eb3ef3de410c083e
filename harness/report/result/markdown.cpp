#include <fmt/core.h>

#include "report/formats.h"
#include "report/markdown_writer.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"
#include "report/summary.h"

namespace tracegate {
namespace {

void add_remarks(Strings& blocks, const std::vector<CellRemark>& remarks) {
  for (const CellRemark& remark : remarks) {
    blocks.push_back(fmt::format("**{}** {}\n{}", remark.word, markdown::escaped(remark.cells),
                                 markdown::code_block(remark.text)));
  }
}

std::string render_kernels(const Result& result) {
  std::string text;
  for (const KernelRun& kernel : result.kernels) {
    const std::string& release = kernel.environment.release;
    text += fmt::format("- **{}**: {}{}; figures in {}\n", markdown::escaped(kernel.label),
                        release.empty() ? "" : markdown::escaped(release) + ", ", clock_description(kernel),
                        cost_unit(kernel));
  }
  if (!result.judged_against.empty())
    text += "- Judged against " + markdown::escaped(result.judged_against) + "\n";
  return text;
}

std::string render_cost_table(const Result& result) {
  const std::string table = markdown::render_table(cost_table(result, result.kernels));
  return needs_change_legend(result) ? table + "\n" + change_legend + "\n" : table;
}

}  // namespace

std::string render_markdown(const Result& result, const Style& /*style*/) {
  Strings blocks{fmt::format("## tracegate: {}\n\n{}\n", verdict_word(result.verdict),
                             markdown::escaped(verdict_summary(result)))};
  add_remarks(blocks, problems_of(result));
  add_remarks(blocks, improvements_of(result));
  blocks.push_back("### Costs\n\n" + render_kernels(result));
  if (!result.cells.empty()) blocks.push_back(render_cost_table(result));
  add_remarks(blocks, warnings_of(result));
  if (!result.notes.empty()) {
    blocks.push_back("### Differences from the baseline\n\n" +
                     markdown::code_block(join(result.notes, "\n")));
  }
  if (const std::string profiles = describe_profiles(result); !profiles.empty()) {
    blocks.push_back("<details><summary>By function</summary>\n\n" + markdown::code_block(profiles) +
                     "\n</details>\n");
  }
  return markdown::fit_comment(blocks, "result.json");
}

}  // namespace tracegate
