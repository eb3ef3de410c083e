#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "report/figures.h"
#include "report/formats.h"
#include "report/summary.h"

namespace tracegate {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr std::size_t size_limit = 60'000;

// One line of text that Markdown shows as it is.
std::string escaped(std::string_view raw) {
  const std::string text = printable(raw);
  const auto is_word_at = [&](std::size_t i) {
    return i < text.size() && std::isalnum(static_cast<unsigned char>(text[i])) != 0;
  };
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_inside_word = text[i] == '_' && i > 0 && is_word_at(i - 1) && is_word_at(i + 1);
    if (contains("\\`*_[]<>|&~#$", text.substr(i, 1)) && !is_inside_word) safe += '\\';
    safe += text[i] == '\n' ? ' ' : text[i];
  }
  return safe;
}

// In a code block, a console's "[#1]" or "user@host" links to no issue and notifies nobody.
std::string code_block(std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}text\n{1}\n{0}\n", fence, printable(join(split(text, "\r\n"), "\n")));
}

void add_remarks(Strings& blocks, const std::vector<Remark>& remarks) {
  for (const Remark& remark : remarks) {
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

std::string table_row(const Strings& entries) {
  return "| " + join(entries, " | ") + " |\n";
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

  std::string text;
  bool is_cut = false;
  for (const std::string& block : blocks) {
    const bool fits = text.size() + block.size() <= size_limit;
    if (fits) text += (text.empty() ? "" : "\n") + block;
    is_cut |= !fits;
  }
  return is_cut ? text + "\nParts were left out to fit a comment; result.json has everything.\n" : text;
}

}  // namespace tracegate
