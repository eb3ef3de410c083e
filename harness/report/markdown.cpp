// A report for a pull-request comment.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "report/formats.h"
#include "report/numbers.h"
#include "report/programs.h"
#include "report/result/estimates.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"
#include "report/result/resources.h"
#include "report/result/trends.h"
#include "report/summary.h"
#include "report/validation/diagnostics.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

constexpr std::size_t widest_name = 60;
// A longer matrix leaves out the probes that are ok everywhere.
constexpr std::size_t most_probe_rows = 30;
// So that one verifier's log cannot crowd out the other findings.
constexpr std::size_t most_details = 30;

// One line of text that Markdown shows as it is.
std::string markdown_text(std::string_view raw) {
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

// In code, a console's "[#1]" or "user@host" links to no issue and notifies nobody.
std::string code_block(std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}text\n{1}\n{0}\n", fence, printable(join(split(text, "\r\n"), "\n")));
}

std::string code_in_table(std::string_view raw) {
  const std::string text = replace_all(replace_all(printable(raw), "|", "\\|"), "\n", " ");
  std::string fence = "`";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || text.empty() ? " " : "", text);
}

std::string entry_text(const Table::Entry& entry) {
  const std::string text =
      entry.form == Table::Entry::Form::code ? code_in_table(entry.text) : markdown_text(entry.text);
  return entry.colour == Colour::red || entry.colour == Colour::bold ? "**" + text + "**" : text;
}

// Markdown has one row of headings and no spans: a group's title goes before its first heading, and a
// section's in a column of its own.
std::string markdown_table(const Table& table) {
  Strings headings;
  Strings rule;
  for (const Table::Column& column : table.columns) {
    headings.push_back(markdown_text(column.heading.text));
    rule.emplace_back(column.align == Align::left ? ":--" : "--:");
  }
  for (const Table::Group& group : table.groups)
    headings[group.first].insert(0, markdown_text(group.title) + " ");
  const auto line = [&](const std::string& of_section, Strings entries) {
    if (!table.section_heading.empty()) entries.insert(entries.begin(), of_section);
    return "| " + join(entries, " | ") + " |\n";
  };
  std::string text = line(table.section_heading, headings) + line(":--", rule);
  for (const Table::Section& section : table.sections) {
    for (const Table::Row& row : section.rows) {
      Strings entries;
      std::ranges::transform(row, std::back_inserter(entries), entry_text);
      text += line(&row == section.rows.data() ? entry_text({section.title, Colour::bold}) : "", entries);
    }
  }
  return text;
}

// The blocks that fit a comment; if some do not, a last line points to `full_report`.
std::string fit_comment(const Strings& blocks, std::string_view full_report) {
  // GitHub refuses a comment of more than 65,536 characters.
  constexpr std::size_t size_limit = 60'000;
  std::string text;
  bool is_cut = false;
  for (const std::string& block : blocks) {
    const bool fits = text.size() + block.size() <= size_limit;
    if (fits) text += (text.empty() ? "" : "\n") + block;
    is_cut |= !fits;
  }
  if (!is_cut) return text;
  return fmt::format("{}\nParts were left out to fit a comment; {} has everything.\n", text, full_report);
}

void add_remarks(Strings& blocks, const std::vector<CellRemark>& remarks) {
  for (const CellRemark& remark : remarks) {
    blocks.push_back(
        fmt::format("**{}** {}\n{}", remark.word, markdown_text(remark.cells), code_block(remark.text)));
  }
}

std::string render_kernels(const Result& result) {
  std::string text;
  for (const KernelRun& kernel : result.kernels) {
    const std::string& release = kernel.environment.release;
    text += fmt::format("- **{}**: {}{}; figures in {}\n", markdown_text(kernel.label),
                        release.empty() ? "" : markdown_text(release) + ", ", clock_description(kernel),
                        cost_unit(kernel));
  }
  for (const std::string& line : describe_mitigations(result.kernels))
    text += "- " + markdown_text(line) + "\n";
  if (!result.judged_against.empty())
    text += "- Judged against " + markdown_text(result.judged_against) + "\n";
  return text;
}

std::string render_cost_table(const Result& result) {
  std::string text = markdown_table(cost_table(result, result.kernels));
  if (needs_change_legend(result)) text += fmt::format("\n{}\n", change_legend);
  if (const std::string legend = describe_estimates(result); !legend.empty())
    text += "\n" + markdown_text(legend) + "\n";
  return text;
}

void add_trends(Strings& blocks, const Result& result) {
  for (const TrendMetric& metric : trend_metrics(result)) {
    std::string text;
    for (const KernelSeries& series : series_of(result))
      text += markdown_table(trend_table(result, metric, std::span(&series, 1))) + "\n";
    text += markdown_text(*metric.legend == '\0' ? describe_estimates(result) : metric.legend) + "\n";
    blocks.push_back(metric.marks_steps ? text
                                        : fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n",
                                                      metric.title, text));
  }
  if (!result.steps.empty()) blocks.push_back("### Steps\n\n" + markdown_text(steps_legend) + "\n");
  for (const StepsToKernel& steps : steps_by_kernel(result)) {
    blocks.push_back(
        fmt::format("**{}**{}\n\n{}", markdown_text(steps.title),
                    steps.changes.empty() ? "" : ". Bearing on all code: " + markdown_text(steps.changes),
                    markdown_table(step_table(steps))));
  }
}

void add_diagnostics(Strings& blocks, const std::vector<ProbeDiagnostic>& all, ProbeDiagnostic::Kind kind,
                     const char* title) {
  std::string heading = fmt::format("### {}\n\n", title);
  for (const ProbeDiagnostic& one : all) {
    if (one.kind != kind) continue;
    Diagnostic diagnostic = one.diagnostic;
    if (Strings& details = diagnostic.details; details.size() > most_details) {
      const std::string gap = fmt::format("({} left out)", count_of(details.size() - most_details, "line"));
      details.insert(details.erase(details.begin() + most_details / 2, details.end() - most_details / 2),
                     gap);
    }
    blocks.push_back(std::exchange(heading, "") + code_block(diagnostic.render()));
  }
}

void add_programs(Strings& blocks, const Table& programs, const char* legend) {
  if (programs.sections.empty()) return;
  blocks.push_back(fmt::format("<details><summary>BPF programs</summary>\n\n{}\n{}\n</details>\n",
                               markdown_table(programs), legend));
}

std::string render_setting(const Validation& validation) {
  std::string text;
  for (const KernelRun& kernel : validation.kernels) {
    const std::string& release = kernel.environment.release;
    text += fmt::format("- **{}**{}\n", markdown_text(kernel.label),
                        release.empty() ? "" : ": " + markdown_text(release));
  }
  if (validation.stimulus.empty()) return text + "- Stimulus: built-in\n";
  return text + "- Stimulus:\n\n" + code_block(validation.stimulus);
}

std::string render_probes(const Validation& validation) {
  std::vector<ProbeRow> rows = probe_rows(validation);
  const auto is_ok = [](const ProbeRow& row) {
    return std::ranges::all_of(row.reports,
                               [](const ProbeReport* probe) { return probe->status == ProbeStatus::ok; });
  };
  const std::size_t unlisted = rows.size() > most_probe_rows ? std::erase_if(rows, is_ok) : 0;
  std::string rest = unlisted == 0 ? ""
                                   : fmt::format("Not listed: {} with no fault on any kernel.\n",
                                                 count_of(unlisted, "probe"));
  if (rows.empty()) return rest;

  std::string text =
      markdown_table(probe_table(validation, rows, short_names(rows, widest_name), validation.kernels));
  if (const std::string legend = matrix_legend(validation); !legend.empty())
    text += "\n" + markdown_text(legend) + "\n";
  return rest.empty() ? text : text + "\n" + rest;
}

}  // namespace

std::string render_markdown(const Result& result, const Style& /*style*/) {
  Strings blocks{fmt::format("## tracegate: {}\n\n{}\n", verdict_word(result.verdict),
                             markdown_text(verdict_summary(result)))};
  add_remarks(blocks, problems_of(result));
  add_remarks(blocks, improvements_of(result));
  blocks.push_back("### Costs\n\n" + render_kernels(result));
  const std::optional<Result> few =
      series_of(result).empty() ? std::nullopt : std::optional(newest_of_each_series(result));
  if (few) {
    add_trends(blocks, result);
  } else if (!result.cells.empty()) {
    blocks.push_back(render_cost_table(result));
  }
  for (const PricedTable& priced : priced_tables(result)) {
    blocks.push_back(fmt::format("### {}\n\n{}", markdown_text(priced.title),
                                 markdown_table(priced.build(result, result.kernels))));
  }
  add_programs(blocks, program_table(result), programs_of_cells_legend);
  for (const ResourceTable& one : resource_tables(few ? *few : result, 3, widest_name)) {
    blocks.push_back(fmt::format("<details><summary>{}</summary>\n\n{}\n{}</details>\n", one.title,
                                 markdown_table(one.table),
                                 one.legend.empty() ? "" : markdown_text(on_one_line(one.legend)) + "\n\n"));
  }
  add_remarks(blocks, warnings_of(result));
  if (!result.notes.empty()) {
    blocks.push_back("### Differences from the baseline\n\n" + code_block(join(result.notes, "\n")));
  }
  if (const std::string profiles = describe_profiles(few ? *few : result); !profiles.empty()) {
    blocks.push_back("<details><summary>By function</summary>\n\n" + code_block(profiles) + "\n</details>\n");
  }
  return fit_comment(blocks, "result.json");
}

std::string render_validation_markdown(const Validation& validation, const Style& /*style*/) {
  using Kind = ProbeDiagnostic::Kind;
  const std::vector<ProbeDiagnostic> diagnostics = diagnostics_of(validation);
  Strings blocks{fmt::format("## tracegate validate: {}\n\n{}\n", verdict_word(validation.verdict),
                             markdown_text(verdict_summary(validation)))};
  add_diagnostics(blocks, diagnostics, Kind::failure, "Failures");
  add_diagnostics(blocks, diagnostics, Kind::error, "Errors");
  blocks.push_back("### Probes\n\n" + render_setting(validation));
  if (!validation.probes.empty()) blocks.push_back(render_probes(validation));
  add_diagnostics(blocks, diagnostics, Kind::unexercised, "Unexercised");
  add_diagnostics(blocks, diagnostics, Kind::unsupported, "Unsupported");
  add_diagnostics(blocks, diagnostics, Kind::warning, "Warnings");
  add_diagnostics(blocks, diagnostics, Kind::expected, "Expected failures");
  const Strings names = short_names(probe_rows(validation), widest_name);
  add_programs(blocks, program_table(validation, names), programs_of_probes_legend);
  return fit_comment(blocks, "validation.json");
}

}  // namespace tracegate
