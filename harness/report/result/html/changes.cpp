#include <algorithm>
#include <cmath>
#include <span>

#include "base/units.h"
#include "judge/gate/gates.h"
#include "judge/judge.h"
#include "report/axis.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"

namespace tracegate::html {
namespace {

constexpr std::size_t most_open_rows = 12;
constexpr std::size_t most_change_rows = 200;
// The axis ends at so many tolerances, or one huge change would shrink every band to nothing.
constexpr double most_tolerances = 30;

// A gated metric. All shares are of what its tolerance refers to.
struct Change {
  const Cell* cell = nullptr;
  std::string name;
  const Metric* figure = nullptr;
  double share = 0;
  double low = 0;
  double high = 0;
  double tolerance = 0;

  // The size of the change: 1 is right at the limit.
  double in_tolerances() const { return std::abs(share) / std::max(tolerance, 1e-9); }
};

std::vector<Change> changes_of(const Result& result) {
  std::vector<Change> changes;
  for (const Cell& cell : result.cells) {
    if (cell.outcome != Outcome::measured || count_problem(cell)) continue;
    for (const auto& [name, figure] : cell.metrics) {
      const MetricChange judged = cell.judgement.of(name);
      const double scale =
          std::abs(cell.judgement.of(name == metric::latency_overhead ? metric::latency_p50 : name)
                       .baseline.value_or(0));
      if (!judged.tolerance || !judged.change || !judged.baseline || scale == 0) continue;
      changes.push_back({&cell, name, &figure, *judged.change,
                         judged.change_low.value_or((figure.low - *judged.baseline) / scale),
                         judged.change_high.value_or((figure.high - *judged.baseline) / scale),
                         *judged.tolerance});
    }
  }
  std::ranges::stable_sort(changes, std::greater(), [](const Change& one) {
    return std::pair(has_regressed(*one.cell, one.name), one.in_tolerances());
  });
  return changes;
}

Axis change_axis(std::span<const Change> changes) {
  double tolerance = 0.001;
  double least = 0;
  double most = 0;
  for (const Change& change : changes) {
    tolerance = std::max(tolerance, change.tolerance);
    least = std::min(least, change.low);
    most = std::max(most, change.high);
  }
  const auto reach = [&](double size) {
    return std::clamp(size, 1.5 * tolerance, most_tolerances * tolerance);
  };
  return Axis::linear(-reach(-least), reach(most));
}

// A change beyond its tolerance may still be too noisy for a verdict.
Colour colour_of(const Change& change) {
  if (change.in_tolerances() <= 1) return Colour::plain;
  if (has_regressed(*change.cell, change.name))
    return change.cell->judgement.status == Status::fail ? Colour::red : Colour::yellow;
  return change.cell->judgement.improved ? Colour::green : Colour::plain;
}

Markup track(const Change& change, const Axis& axis) {
  const auto at = [&](double share) { return 100 * axis.position(share); };
  const char* shape = "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0";
  if (change.in_tolerances() > 1) shape = "M0-6l6 6-6 6-6-6z";
  if (change.share > axis.high()) shape = "M-5-6l11 6-11 6z";
  if (change.share < axis.low()) shape = "M5-6l-11 6 11 6z";
  return markup(R"(<svg class="{}" aria-hidden="true"><title>{} to {}</title>)"
                R"(<rect x="{:.2f}%" width="{:.2f}%" height="100%"/>)"
                R"(<line class="zero" x1="{:.2f}%" x2="{:.2f}%" y2="100%"/>)"
                R"(<line x1="{:.2f}%" x2="{:.2f}%" y1="50%" y2="50%"/>)"
                R"(<svg x="{:.2f}%" y="50%"><path d="{}"/></svg></svg>)",
                tone(colour_of(change)), format_change(change.low), format_change(change.high),
                at(-change.tolerance), at(change.tolerance) - at(-change.tolerance), at(0), at(0),
                at(change.low), at(change.high), at(change.share), shape);
}

Markup change_table(const Result& result, std::span<const Change> changes, const Axis& axis) {
  Markup ticks;
  for (const double tick : axis.ticks()) {
    ticks += markup(R"(<text x="{:.2f}%" y="75%">{}{}</text>)", 100 * axis.position(tick),
                    tick > 0 ? "+" : "", format_percent(tick));
  }
  Table table = Table::with_columns(
      {{{"cell and metric"}},
       {{"baseline \u2192 now"}, Align::right, "wide values"},
       {{}, Align::left, "wide unit"},
       {{"change"}, Align::right},
       {{"tolerance"}, Align::right, "wide"},
       {entry(markup(R"(<svg aria-hidden="true">{}</svg>)", ticks)), Align::left, "track"}});
  for (const Change& change : changes) {
    const Cell& cell = *change.cell;
    table.add({entry(markup(R"({} <span class="dim">{}</span>)", cell.path(), change.name)),
               {format_number(cell.judgement.of(change.name).baseline.value_or(0)) + " \u2192 " +
                format_number(change.figure->value)},
               {unit_on(result.kernel(cell.kernel), *change.figure), Colour::dim},
               {format_change(change.share)},
               {format_percent(change.tolerance)},
               entry(track(change, axis))});
  }
  return render_table(table, "tracks changes");
}

}  // namespace

Markup changes_section(const Result& result) {
  const std::vector<Change> all = changes_of(result);
  if (all.empty()) return {};
  const auto shown = std::span(all).first(std::min(all.size(), most_change_rows));
  const Axis axis = change_axis(shown);
  const std::size_t open = std::min(shown.size(), most_open_rows);
  Markup tables = change_table(result, shown.first(open), axis);
  if (open < shown.size()) {
    tables +=
        markup("<details><summary>{}</summary>\n{}{}</details>", count_of(all.size() - open, "more metric"),
               change_table(result, shown.subspan(open), axis),
               left_out(all.size() - shown.size(), "metric", "result.json"));
  }
  return fill("changes.html", {{"tables", tables}});
}

}  // namespace tracegate::html
