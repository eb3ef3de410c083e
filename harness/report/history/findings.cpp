#include "report/history/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "judge/history/history.h"
#include "model/names.h"
#include "report/numbers.h"

namespace tracegate {
namespace {

std::string kernel_name(const History& history, const Trend& trend) {
  const bool has_both = std::ranges::any_of(history.trends, [&](const Trend& other) {
    return other.kernel == trend.kernel && other.clock != trend.clock;
  });
  return has_both ? fmt::format("{} ({} clock)", trend.kernel, name_of(trend.clock)) : trend.kernel;
}

// What the gate said of the cell: "gate: fail", or for a drift "gate: never failed".
std::string gate_remark(const Trend& trend, const Shift& shift) {
  if (shift.to == shift.from + 1) return fmt::format("gate: {}", name_of(trend.points[shift.to].status));
  std::size_t failures = 0;
  for (std::size_t i = shift.from + 1; i <= shift.to; ++i)
    failures += trend.points[i].status == Status::fail ? 1 : 0;
  if (failures == 0) return "gate: never failed in " + count_of(shift.to - shift.from, "result");
  return fmt::format("gate: failed in {} of {}", format_count(failures),
                     count_of(shift.to - shift.from, "result"));
}

}  // namespace

std::string HistoryFinding::when() const {
  return word == "drift" ? fmt::format("from {} to {}", from->created, to->created) : "at " + to->created;
}

Strings HistoryFinding::causes() const {
  if (differences.empty()) return {"the results record no difference in the kernel or machine"};
  Strings phrases = differences;
  // Over a long stretch, what differs need not be the cause.
  for (std::string& phrase : phrases) phrase.insert(0, word == "drift" ? "meanwhile, " : "");
  return phrases;
}

std::vector<HistoryFinding> findings_of(const History& history) {
  // Cells share a finding only if the same things differ for them.
  using Likeness = std::tuple<std::size_t, std::size_t, std::string, std::string, Strings>;
  std::map<Likeness, HistoryFinding> found;
  for (const Trend& trend : history.trends) {
    const std::string kernel = kernel_name(history, trend);
    const auto add = [&](const char* word, std::size_t from_point, std::size_t to_point,
                         const Strings& differences, const Shift* shift) {
      const std::size_t from = trend.points[from_point].result;
      const std::size_t to = trend.points[to_point].result;
      const HistoryFinding fresh{
          word, Colour::dim, kernel, &history.results[from], &history.results[to], differences};
      HistoryFinding& finding = found.try_emplace({to, from, kernel, word, differences}, fresh).first->second;
      finding.rows.push_back({&trend, shift});
      if (shift != nullptr && finding.colour != Colour::red) finding.colour = colour_of(*shift);
    };
    for (const Shift& shift : trend.change_points)
      add("change", shift.from, shift.to, shift.differences, &shift);
    for (const Shift& shift : trend.drifts) add("drift", shift.from, shift.to, shift.differences, &shift);
    for (const TrendBreak& gap : trend.breaks) add("break", gap.to - 1, gap.to, gap.differences, nullptr);
  }
  std::vector<HistoryFinding> findings;
  findings.reserve(found.size());
  for (auto& [key, finding] : found) findings.push_back(std::move(finding));
  return findings;
}

Table shift_table(const HistoryFinding& finding) {
  Table table = Table::with_columns({{{"cell"}},
                                     {{"metric"}},
                                     {{"before"}, Align::right},
                                     {{"after"}, Align::right},
                                     {{"change"}, Align::right},
                                     {}});
  for (const auto& [trend, shift] : finding.rows) {
    if (shift == nullptr) continue;
    table.add({{trend->name()},
               {trend->metric},
               {format_cost(shift->before)},
               {format_cost(shift->after)},
               {format_change(shift->change), colour_of(*shift)},
               {gate_remark(*trend, *shift)}});
  }
  return table;
}

std::vector<TrendGroup> trend_groups(const History& history) {
  std::vector<TrendGroup> groups;
  for (const Trend& trend : history.trends) {
    const Trend* const last = groups.empty() ? nullptr : groups.back().trends.back();
    if (last == nullptr || last->kernel != trend.kernel || last->clock != trend.clock) groups.emplace_back();
    groups.back().trends.push_back(&trend);
  }
  for (TrendGroup& group : groups) {
    const Trend& first = *group.trends.front();
    const bool is_emulated = std::ranges::any_of(group.trends, &Trend::emulated_time);
    const KernelRun kernel{.clock = first.clock, .environment = {.accelerator = is_emulated ? "tcg" : ""}};
    group.title = fmt::format("{} ({})", first.kernel, cost_unit(kernel));
  }
  return groups;
}

Colour colour_of(const Shift& shift) {
  return shift.after > shift.before ? Colour::red : Colour::green;
}

std::string trend_remark(const Trend& trend) {
  Strings parts;
  if (!trend.change_points.empty()) parts.push_back(count_of(trend.change_points.size(), "change"));
  if (!trend.drifts.empty()) parts.push_back(count_of(trend.drifts.size(), "drift"));
  if (parts.empty()) {
    const std::size_t comparable = trend.points.size() - trend.first_comparable();
    const bool is_enough = comparable >= fewest_results(trend.clock);
    parts.emplace_back(is_enough ? "steady" : trend.points.empty() ? "no figure" : "too few to tell");
  }
  if (!trend.breaks.empty()) parts.push_back(count_of(trend.breaks.size(), "break"));
  if (trend.left_out > 0) parts.push_back(format_count(trend.left_out) + " left out");
  return join(parts, ", ");
}

Colour colour_of(const Trend& trend) {
  Colour colour = Colour::plain;
  for (const std::vector<Shift>* shifts : {&trend.change_points, &trend.drifts}) {
    for (const Shift& shift : *shifts) colour = colour == Colour::red ? colour : colour_of(shift);
  }
  return colour;
}

std::string history_span(const History& history) {
  std::string span = fmt::format("{} in {}", count_of(history.results.size(), "result"), history.folder);
  if (history.results.size() > 1)
    span += fmt::format(", from {} to {}", history.results.front().created, history.results.back().created);
  return span;
}

std::string history_summary(const History& history) {
  std::size_t change_points = 0;
  std::size_t drifts = 0;
  for (const Trend& trend : history.trends) {
    change_points += trend.change_points.size();
    drifts += trend.drifts.size();
  }
  std::string summary = fmt::format("{}: {}, {}", count_of(history.trends.size(), "cell"),
                                    count_of(change_points, "change point"), count_of(drifts, "drift"));
  if (!history.unreadable.empty())
    summary += "; could not read " + count_of(history.unreadable.size(), "file");
  return summary;
}

}  // namespace tracegate
