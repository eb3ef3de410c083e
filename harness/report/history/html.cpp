#include <cmath>
#include <set>

#include "report/history/findings.h"
#include "report/history/formats.h"
#include "report/html_page.h"
#include "report/numbers.h"

namespace tracegate {
namespace html {
namespace {

// The plot within the view box of history_chart.html.
constexpr double plot_left = 62;
constexpr double plot_width = 272;
constexpr double plot_top = 16;
constexpr double plot_height = 76;

std::string anchor_of(const History& history, const Trend& trend) {
  return fmt::format("cell-{}", &trend - history.trends.data());
}

// Results are evenly spaced, and at the same place in every chart.
class Chart {
 public:
  Chart(const History& history, const Trend& trend) : history_(history), trend_(trend) {
    low_ = high_ = trend.points.front().value;
    for (const TrendPoint& point : trend.points) {
      low_ = std::min({low_, point.value, point.level});
      high_ = std::max({high_, point.value, point.level});
    }
    // Jitter must look flat.
    const double missing = std::max({2 * trend.threshold * trend.cost, 0.4, high_ - low_}) - (high_ - low_);
    low_ -= missing / 2;
    high_ += missing / 2;
  }

  Markup render() const {
    const auto day = [](const StoredResult& result) { return escaped(result.created.substr(0, 10)); };
    return fill("history_chart.html", {{"id", escaped(anchor_of(history_, trend_))},
                                       {"name", escaped(trend_.name())},
                                       {"metric", escaped(trend_.metric)},
                                       {"latest", escaped(format_cost(trend_.points.back().value))},
                                       {"tone", escaped(tone(colour_of(trend_)))},
                                       {"remark", escaped(trend_remark(trend_))},
                                       {"high", escaped(format_cost(high_))},
                                       {"low", escaped(format_cost(low_))},
                                       {"first_day", day(history_.results.front())},
                                       {"last_day", day(history_.results.back())},
                                       {"marks", marks()},
                                       {"values", path_of(&TrendPoint::value)},
                                       {"levels", path_of(&TrendPoint::level)}});
  }

 private:
  double x(std::size_t point) const {
    const auto last = static_cast<double>(std::max<std::size_t>(history_.results.size() - 1, 1));
    return plot_left + plot_width * static_cast<double>(trend_.points[point].result) / last;
  }
  double y(double value) const { return plot_top + plot_height * (high_ - value) / (high_ - low_); }

  // Of the points that share a column, only the lowest and the highest can be seen.
  Markup path_of(double TrendPoint::*figure) const {
    std::set<std::size_t> starts{0};
    for (const TrendBreak& gap : trend_.breaks) starts.insert(gap.to);
    const auto& points = trend_.points;
    Markup path;
    for (std::size_t begin = 0, end = 1; begin < points.size(); begin = end++) {
      while (end < points.size() && std::floor(x(end)) == std::floor(x(begin)) && !starts.contains(end))
        ++end;
      const auto [least, most] =
          std::ranges::minmax_element(std::span(points).subspan(begin, end - begin), {}, figure);
      const double first = y((*std::min(least, most)).*figure);
      const double second = y((*std::max(least, most)).*figure);
      // A line of no length shows a lone point as a dot.
      path += starts.contains(begin) ? markup("M{:.1f} {:.1f}h0", x(begin), first)
                                     : markup("L{:.1f} {:.1f}", x(begin), first);
      if (std::abs(second - first) > 0.1) path += markup("V{:.1f}", second);
    }
    return path;
  }

  std::string describe(const char* word, const Shift& shift) const {
    const StoredResult& result = history_.results[trend_.points[shift.to].result];
    return fmt::format("{} of {}, {} to {}\n{}, {}\n{}", word, format_change(shift.change),
                       format_cost(shift.before), format_cost(shift.after), result.created, result.file,
                       join(shift.differences, "\n"));
  }

  Markup marks() const {
    Markup all;
    for (const Shift& drift : trend_.drifts) {
      all += markup(R"(<path class="drift {}" d="M{:.1f} {}H{:.1f}v{}H{:.1f}z"><title>{}</title></path>)",
                    tone(colour_of(drift)), x(drift.from), plot_top, x(drift.to), plot_height, x(drift.from),
                    describe("drift", drift));
    }
    for (const Shift& step : trend_.change_points) {
      const char* const arrow = step.after > step.before ? "m0-10l5 9h-10z" : "m0-1l5-9h-10z";
      all += markup(R"(<path class="step {}" d="M{:.1f} {}v-{}{}"><title>{}</title></path>)",
                    tone(colour_of(step)), x(step.to), plot_top + plot_height, plot_height + 2, arrow,
                    describe("change", step));
    }
    for (const TrendBreak& gap : trend_.breaks) {
      all += markup(R"(<path class="break" d="M{:.1f} {}v{}"><title>{}</title></path>)",
                    (x(gap.to - 1) + x(gap.to)) / 2, plot_top, plot_height, join(gap.differences, "\n"));
    }
    return all;
  }

  const History& history_;
  const Trend& trend_;
  double low_;
  double high_;
};

Markup finding_markup(const History& history, const HistoryFinding& finding) {
  Markup differences;
  for (const std::string& phrase : finding.causes()) differences += markup("<li>{}</li>", phrase);
  Table table = shift_table(finding);
  std::size_t row = 0;
  Markup broken;
  for (const auto& [trend, shift] : finding.rows) {
    const Markup link = markup(R"(<a href="#{}">{}</a>)", anchor_of(history, *trend), trend->name());
    if (shift == nullptr) {
      broken += markup("{}{}", broken.empty() ? "" : ", ", link);
      continue;
    }
    table.sections[0].rows[row++][0] = entry(link);
  }
  return fill("history_finding.html",
              {{"tone", escaped(tone(finding.colour))},
               {"word", badge(finding.word, finding.colour)},
               {"kernel", escaped(finding.kernel)},
               {"when", escaped(finding.when())},
               {"to", escaped(finding.to->file)},
               {"from", escaped(finding.from->file)},
               {"differences", differences},
               {"cells", row == 0 ? markup("<p>Not compared across this: {}</p>", broken)
                                  : render_table(table, "shifts")}});
}

Markup render_trends(const History& history) {
  Markup groups;
  for (const TrendGroup& group : trend_groups(history)) {
    Markup charts;
    for (const Trend* trend : group.trends) {
      charts +=
          trend->points.empty()
              ? markup(R"(<figure><figcaption><b>{}</b> <span class="dim">{}</span></figcaption></figure>)",
                       trend->name(), trend_remark(*trend))
              : Chart(history, *trend).render();
    }
    groups += markup(R"(<h3>{}</h3><div class="trends">{}</div>)", group.title, charts);
  }
  return fill("history_trends.html", {{"legend", escaped(history_legend)}, {"groups", groups}});
}

}  // namespace
}  // namespace html

std::string render_history_html(const History& history, const Style& /*style*/) {
  using namespace html;
  std::vector<HistoryFinding> findings = findings_of(history);
  std::ranges::reverse(findings);
  Markup cards;
  for (const HistoryFinding& finding : findings) cards += finding_markup(history, finding);
  Markup unreadable;
  for (const auto& [file, problem] : history.unreadable)
    unreadable += markup("<p><code>{}</code>: {}</p>", file, problem);

  const auto has = [&](Colour colour) {
    return std::ranges::count(findings, colour, &HistoryFinding::colour) > 0;
  };
  const std::string summary = history_summary(history);
  Markup lead = has(Colour::red)     ? banner("Costs rose", Colour::red, summary)
                : has(Colour::green) ? banner("Costs fell", Colour::green, summary)
                                     : banner("No change found", Colour::plain, summary);
  lead += markup(R"(<p class="note">{}</p>)", history_span(history));
  return render_page({.title = "tracegate history",
                      .lead = lead,
                      .sections = {{"findings", "Findings, newest first", cards},
                                   {"unreadable", "Files that could not be read", unreadable},
                                   {"trends", "Trends", render_trends(history)}},
                      .styles = {"history.css"}});
}

}  // namespace tracegate
