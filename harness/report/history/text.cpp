#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/history/findings.h"
#include "report/history/formats.h"
#include "report/numbers.h"
#include "report/table.h"

namespace tracegate {
namespace {

constexpr std::size_t sparkline_width = 24;
constexpr std::size_t broken_cells_named = 6;

// Since the last break. Its range is at least twice the threshold, so that jitter looks flat.
std::string sparkline(const Trend& trend) {
  static constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto points = std::span(trend.points).subspan(trend.first_comparable());
  if (points.empty()) return "";
  const std::size_t width = std::min(sparkline_width, points.size());
  std::vector<double> levels;
  levels.reserve(width);
  for (std::size_t i = 0; i < width; ++i)
    levels.push_back(points[i * (points.size() - 1) / std::max<std::size_t>(width - 1, 1)].level);
  const auto [low, high] = std::minmax_element(levels.begin(), levels.end());
  const double range = std::max({*high - *low, 2 * trend.threshold * trend.cost, 1e-9});
  std::string line;
  for (const double level : levels)
    line += bars.at(static_cast<std::size_t>((level - *low) / range * (bars.size() - 0.5)));
  return line;
}

std::string render_group(const TrendGroup& group, const Style& style) {
  Table table({Align::left, Align::right, Align::right, Align::right});
  table.add({{group.title, Colour::bold, 6}});
  table.add({{""}, {"results"}, {"first"}, {"latest"}, {"trend"}});
  for (const Trend* trend : group.trends) {
    const auto& points = trend->points;
    table.add({{"  " + trend->name()},
               {format_count(points.size())},
               {points.empty() ? "-" : format_cost(points[trend->first_comparable()].value)},
               {points.empty() ? "-" : format_cost(points.back().value)},
               {sparkline(*trend)},
               {trend_remark(*trend), colour_of(*trend)}});
  }
  return table.render(style);
}

std::string render_finding(const HistoryFinding& finding, const Style& style) {
  Table words;
  words.add({{fmt::format("between {} and {}", finding.from->file, finding.to->file)}});
  for (const std::string& difference : finding.causes()) words.add({{difference}});

  Strings broken;
  for (const auto& [trend, shift] : finding.rows) {
    if (shift == nullptr) broken.push_back(trend->name());
  }
  if (!broken.empty()) {
    const std::string names =
        broken.size() > broken_cells_named ? count_of(broken.size(), "cell") : join(broken, ", ");
    words.add({{"not compared across this: " + names}});
  }
  Table heading;
  heading.add({{finding.word, finding.colour}, {finding.kernel + " " + finding.when()}});
  return heading.render(style) + words.render(style, 4) +
         (broken.size() < finding.rows.size() ? shift_table(finding).render(style, 4) : "");
}

}  // namespace

// The newest findings come last, where the eye lands.
std::string render_history_text(const History& history, const Style& style) {
  Table header;
  header.add({{history_span(history)}});
  header.add({{history_legend}});
  Strings sections{header.render(style)};
  for (const TrendGroup& group : trend_groups(history)) sections.push_back(render_group(group, style));
  for (const HistoryFinding& finding : findings_of(history))
    sections.push_back(render_finding(finding, style));
  sections.push_back(history_summary(history) + "\n");
  return join(sections, "\n");
}

}  // namespace tracegate
