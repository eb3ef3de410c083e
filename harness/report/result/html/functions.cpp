#include <algorithm>
#include <cmath>
#include <span>

#include "judge/explanation.h"
#include "judge/gate/gates.h"
#include "judge/judge.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"

namespace tracegate::html {
namespace {

constexpr std::size_t most_cells = 100;
constexpr std::size_t functions_per_table = 10;
constexpr std::size_t functions_per_failure = 6;
constexpr std::size_t most_open_explanations = 2;
// Any less is shown as 0.
constexpr double least_change = 0.05;

std::string format_growth(double value) {
  return (value >= least_change ? "+" : "") + format_cost(value);
}

FunctionChange sum_of(std::span<const FunctionChange> functions) {
  double before = 0;
  double after = 0;
  for (const FunctionChange& function : functions) {
    before += function.before.value_or(0);
    after += function.after;
  }
  return {"", before, after};
}

// The headings of the figures. Without `before` there is no change either, and the bars show cost.
struct Headings {
  const char* before = nullptr;
  const char* after = "";
  const char* change = "";
  const char* sum = "Sum";
};

Table::Row row_of(const Table::Entry& name, const FunctionChange& function, const Headings& headings,
                  const Markup& bar) {
  const Colour colour = name.colour;
  if (headings.before == nullptr) return {name, {format_cost(function.after), colour}, entry(bar)};
  return {name,
          {format_cost(function.before.value_or(0)), colour},
          {format_cost(function.after), colour},
          {format_growth(function.change()), colour},
          entry(bar)};
}

std::vector<Table::Column> columns_of(const Headings& headings) {
  if (headings.before == nullptr) return {{{"function"}}, {{headings.after}, Align::right}, {}};
  return {{{"function"}},
          {{headings.before}, Align::right, "wide"},
          {{headings.after}, Align::right, "wide"},
          {{headings.change}, Align::right},
          {}};
}

Markup table_of(const Explanation& functions, const Headings& headings, std::size_t most_rows,
                const std::string& caption) {
  std::size_t count = 0;
  double least = 0;
  double most = 0;
  for (; count < std::min(functions.size(), most_rows); ++count) {
    const double change = functions[count].change();
    if (std::abs(change) < least_change) break;
    least = std::min(least, change);
    most = std::max(most, change);
  }
  Table table = Table::with_columns(columns_of(headings));
  bool has_repeating = false;
  for (const FunctionChange& function : std::span(functions).first(count)) {
    const double change = function.change();
    const Markup name =
        markup("<code>{}</code>{}", function.function, Markup{function.repeating ? " <mark>rep</mark>" : ""});
    const Markup bar = markup(
        R"(<svg aria-hidden="true"><rect class="{}" x="{:.1f}%" width="{:.1f}%" height="100%"/></svg>)",
        change < 0 ? "less" : "more", 100 * (std::min(change, 0.0) - least) / (most - least),
        100 * std::abs(change) / (most - least));
    table.add(row_of(entry(name), function, headings, bar));
    has_repeating = has_repeating || function.repeating;
  }
  const auto rest = std::span(functions).subspan(count);
  if (count > 0 && !rest.empty())
    table.add(row_of({count_of(rest.size(), "other function"), Colour::dim}, sum_of(rest), headings, {}));
  table.add(row_of({headings.sum, Colour::bold}, sum_of(functions), headings, {}));
  return markup(R"({}<p class="note">{} {}</p>)", render_table(table, "functions"), caption,
                has_repeating ? verbatim("repeating.html") : Markup{});
}

std::string caption_of(const Result& result, const Cell& cell) {
  return fmt::format("In {}, without callees. {}", cost_unit(result.kernel(cell.kernel)),
                     cell.profile.sampled ? "Sampled: these are estimates." : "Counted, not sampled.");
}

// One way to look at a cell's functions.
struct View {
  const char* title = "";
  Explanation functions;
  Headings headings;
};

View change_view(const Cell& cell) {
  return {"Change against the baseline", cell.judgement.explanation, {"baseline", "now", "change"}};
}

View cost_view(const Cell& cell) {
  if (cell.judgement.overhead_explanation.empty())
    return {"Cost", compare_profiles(cell.profile, nullptr), {.after = "cost"}};
  return {"Overhead",
          cell.judgement.overhead_explanation,
          {"untraced", "traced", "overhead", "All that the tracer changes"}};
}

Markup cell_functions(const Result& result, const Cell& cell, bool is_open) {
  const bool has_moved = cell.judgement.status == Status::fail ||
                         cell.judgement.status == Status::inconclusive || cell.judgement.improved;
  std::vector<View> views{cost_view(cell)};
  if (has_before(cell.judgement.explanation) &&
      std::abs(cell.judgement.explanation.front().change()) >= least_change) {
    views.insert(has_moved ? views.begin() : views.end(), change_view(cell));
  }
  Markup tables;
  for (const View& view : views) {
    tables += markup("<div><h4>{}</h4>\n{}</div>", view.title,
                     table_of(view.functions, view.headings, functions_per_table, caption_of(result, cell)));
  }
  const View& main = views.front();
  const FunctionChange& first = main.functions.front();
  const Figures figures = figures_of(result, cell);
  return markup(
      "<details{}><summary><b>{}</b> {} <span class=\"dim\">{}{}, led by <code>{}</code> "
      "{}</span></summary>\n"
      "<div class=\"evidence\">{}</div></details>\n",
      Markup{is_open ? " open" : ""}, cell.path(),
      has_moved ? badge(figures.verdict, figures.colour) : Markup{}, to_lower(main.title),
      cell.profile.sampled ? ", sampled" : "", first.function,
      first.before ? format_growth(first.change()) : format_cost(first.after), tables);
}

}  // namespace

Markup failure_functions(const Result& result, const Cell& cell) {
  if (cell.profile.empty() || count_problem(cell)) return {};
  const bool regressed = has_regressed(cell);
  const bool shows_change = regressed && has_before(cell.judgement.explanation);
  const View view = shows_change ? change_view(cell) : cost_view(cell);
  std::string caption = caption_of(result, cell);
  if (regressed && !shows_change)
    caption += " The baseline has no such figures to compare with; save it anew to get them.";
  return markup("<h4>{}, by function</h4>\n{}", view.title,
                table_of(view.functions, view.headings, functions_per_failure, caption));
}

Markup functions_section(const Result& result) {
  std::vector<const Cell*> cells = cells_by_interest(result);
  std::erase_if(cells, [](const Cell* cell) { return cell->profile.empty() || count_problem(*cell); });
  const std::size_t shown = std::min(cells.size(), most_cells);
  Markup all;
  for (std::size_t i = 0; i < shown; ++i)
    all += cell_functions(result, *cells[i], i < most_open_explanations);
  return all += left_out(cells.size() - shown, "cell", "result.json");
}

}  // namespace tracegate::html
