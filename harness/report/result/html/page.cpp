#include <algorithm>

#include "report/formats.h"
#include "report/programs.h"
#include "report/result/estimates.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"
#include "report/result/resources.h"
#include "report/result/trends.h"
#include "report/summary.h"

namespace tracegate {
namespace html {
namespace {

// Failures beyond these are folded away, and explained in plain text.
constexpr std::size_t most_open_failures = 10;
constexpr std::size_t most_notes_in_failure = 8;
// A longer table is folded away, unless it has a failure.
constexpr std::size_t most_open_cells = 20;

Markup note_list(const Strings& notes) {
  Markup items;
  for (const std::string& note : notes) items += markup("<li>{}</li>\n", note);
  return items.empty() ? items : markup("<ul>\n{}</ul>\n", items);
}

Markup differences_of(const Result& result, const Cell& cell) {
  const std::string prefix = cell.kernel + ": ";
  Strings notes;
  for (const std::string& note : result.notes) {
    if (note.starts_with(prefix)) notes.push_back(note.substr(prefix.size()));
  }
  if (notes.empty()) return {};
  const std::size_t more = notes.size() - std::min(notes.size(), most_notes_in_failure);
  notes.resize(notes.size() - more);
  return markup("<div><h4>What differs from the baseline</h4>\n{}{}</div>", note_list(notes),
                more == 0 ? Markup{} : markup(R"(<a href="#differences">{} more</a>)", more));
}

Markup evidence_of(const Result& result, const Cell& cell) {
  Markup functions = failure_functions(result, cell);
  const std::vector<const Cell*> flames = cells_with_flames(result);
  if (const auto graph = std::find(flames.begin(), flames.end(), &cell); graph != flames.end()) {
    functions += markup(R"(<a href="#flames" data-graph="{}">Flame graph</a>)", graph - flames.begin());
  }
  return markup(R"(<div class="evidence">{}{}</div>)",
                functions.empty() ? functions : markup("<div>{}</div>", functions),
                differences_of(result, cell));
}

Markup card(const CellRemark& remark, const Markup& body) {
  return markup("<div class=\"card {}\"><h3>{} {}</h3>\n{}</div>\n", tone(remark.colour),
                badge(remark.word, remark.colour), remark.cells, body);
}

// A cause, and then lines of a console or a table.
Markup cause_and_log(std::string_view text) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos) return markup("<p>{}</p>", text);
  return markup("<p>{}</p><pre>{}</pre>", text.substr(0, end), text.substr(end + 1));
}

// With tables in place of the remark's explanation, which is laid out for a terminal.
Markup explained_card(const Result& result, const CellRemark& remark) {
  for (const Cell& cell : result.cells) {
    if (cell.judgement.status != Status::fail || !remark.text.starts_with(cell.judgement.reason)) continue;
    if (explained_reason(result, cell) != remark.text) continue;
    Markup body = cell.outcome == Outcome::measured
                      ? markup(R"(<p class="reasons">{}</p>)", cell.judgement.reason)
                      : cause_and_log(cell.judgement.reason);
    return card(remark, body += evidence_of(result, cell));
  }
  return card(remark, cause_and_log(remark.text));
}

Markup failures_section(const Result& result, std::vector<CellRemark> problems) {
  std::erase_if(problems, [](const CellRemark& remark) { return remark.colour != Colour::red; });
  Markup open;
  Markup folded;
  for (std::size_t i = 0; i < problems.size(); ++i) {
    if (i < most_open_failures) {
      open += explained_card(result, problems[i]);
    } else {
      folded += card(problems[i], cause_and_log(problems[i].text));
    }
  }
  if (folded.empty()) return open;
  return markup("{}<details><summary>{}</summary>\n{}</details>", open,
                count_of(problems.size() - most_open_failures, "more failure"), folded);
}

Markup remarks_section(const Result& result, std::vector<CellRemark> problems) {
  std::erase_if(problems, [](const CellRemark& remark) { return remark.colour == Colour::red; });
  Markup items;
  for (const auto& remarks : {problems, improvements_of(result), warnings_of(result)}) {
    for (const CellRemark& remark : remarks) {
      items += markup("<li>{} <b>{}</b><br>{}</li>\n", badge(remark.word, remark.colour), remark.cells,
                      remark.text);
    }
  }
  return items.empty() ? items : markup("<ul class=\"remarks\">\n{}</ul>", items);
}

Markup kernel_costs(const Result& result, const KernelRun& kernel) {
  std::size_t count = 0;
  bool has_failure = false;
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    ++count;
    has_failure = has_failure || figures_of(result, cell).colour == Colour::red;
  }
  if (count == 0) return {};
  return disclosure(has_failure || count <= most_open_cells, kernel.label,
                    count_of(count, "cell") + ", in " + cost_unit(kernel),
                    render_table(cost_table_with_counts(result, kernel), "costs"));
}

Markup costs_section(const Result& result) {
  Markup tables;
  for (const KernelRun& kernel : result.kernels) tables += kernel_costs(result, kernel);
  if (needs_change_legend(result)) tables += markup(R"(<p class="note">{}</p>)", change_legend);
  if (const std::string legend = describe_estimates(result); !legend.empty())
    tables += markup(R"(<p class="note">{}</p>)", legend);
  for (const PricedTable& priced : priced_tables(result))
    tables +=
        markup("<h3>{}</h3>\n{}", priced.title, render_table(priced.build(result, result.kernels), "priced"));
  return tables;
}

Markup traces_section(const Result& result) {
  Markup traces;
  for (const Cell& cell : result.cells) {
    if (cell.trace.empty()) continue;
    traces += markup("<details><summary>{}</summary>\n<pre>{}</pre></details>\n", cell.path(), cell.trace);
  }
  return traces;
}

Markup programs_section(const Result& result) {
  const Table table = program_table(result);
  if (table.sections.empty()) return {};
  return markup(R"({}<p class="note">{}</p>)", render_table(table, "programs"), programs_of_cells_legend);
}

Markup resources_section(const Result& result) {
  Markup tables;
  for (const ResourceTable& one : resource_tables(result, 10, 200)) {
    tables += markup("<h3>{}</h3>\n{}", one.title, render_table(one.table, "programs"));
    if (!one.legend.empty()) tables += markup(R"(<p class="note">{}</p>)", one.legend);
  }
  return tables;
}

Markup lead(const Result& result) {
  const Markup against = result.judged_against.empty()
                             ? Markup{}
                             : markup("<li>Judged against {}</li>\n", result.judged_against);
  return verdict_lead(result.verdict, verdict_summary(result), result.kernels, result.tool_version,
                      result.created, against);
}

}  // namespace

std::vector<const Cell*> cells_by_interest(const Result& result) {
  std::vector<const Cell*> cells;
  cells.reserve(result.cells.size());
  for (const Cell& cell : result.cells) cells.push_back(&cell);
  const auto rank = [](const Cell* cell) {
    return cell->judgement.status == Status::fail                                       ? 0
           : cell->judgement.improved || cell->judgement.status == Status::inconclusive ? 1
                                                                                        : 2;
  };
  std::ranges::stable_sort(cells, {}, rank);
  return cells;
}

}  // namespace html

std::string render_html(const Result& result, const Style& /*style*/) {
  using namespace html;
  const std::vector<CellRemark> problems = problems_of(result);
  const Markup flames = flames_section(result);
  const std::optional<Result> few =
      series_of(result).empty() ? std::nullopt : std::optional(newest_of_each_series(result));
  return render_page(
      {.title = result.title.empty() ? "tracegate report" : result.title,
       .lead = lead(result),
       .sections = {{"failures", "Failures", failures_section(result, problems)},
                    {"remarks", "Remarks", remarks_section(result, problems)},
                    {"overhead", "Tracer overhead", overhead_section(result)},
                    {"trends", "Across kernels", trends_section(result)},
                    {"steps", "Steps", steps_section(result)},
                    {"changes", "Change against the baseline", changes_section(result)},
                    {"differences", "Differences from the baseline", note_list(result.notes)},
                    {"costs", "Costs and counts", costs_section(result)},
                    {"programs", "BPF programs", programs_section(few ? *few : result)},
                    {"resources", "Sharing and memory", resources_section(few ? *few : result)},
                    {"latency", "Latency", latency_section(result)},
                    {"functions", "Functions", functions_section(result)},
                    {"flames", "Flame graphs", flames},
                    {"traces", "Traces", traces_section(result)},
                    {"environment", "Environment", environment_section(result.kernels)},
                    {"command", "Reproduce", command_section(result.command)}},
       .styles = {"report.css", "chart.css", "flames.css"},
       .scripts = flames.empty() ? Strings{} : Strings{"flames.js"}});
}

}  // namespace tracegate
