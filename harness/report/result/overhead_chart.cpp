#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "judge/judge.h"
#include "judge/trend.h"
#include "model/names.h"
#include "report/axis.h"
#include "report/formats.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"
#include "report/result/trends.h"

namespace tracegate {
namespace {

using html::Markup;
using html::markup;

enum class ChartForm {
  file,    // stands alone: it has its own style and background, for light and dark
  wide,    // the same for a page that has chart.css
  narrow,  // for such a page on a phone: without the columns of figures
};

// One for each kernel of a panel, around the origin: circle, square, triangle, diamond.
constexpr std::array shapes{"M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "M-4-4h8v8h-8z",
                            "M0-5.2l5.2 9h-10.4z", "M0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z"};

// In pixels. No font is known here, so a character's width is a generous guess.
constexpr double margin = 12;
constexpr double line_height = 22;
constexpr double character_width = 7.4;

// Kernels that share an axis.
using Panel = std::vector<const KernelRun*>;

std::vector<Panel> panels_of(const Result& result) {
  // Of many, the first and the last of each series stand for the rest.
  Panel passed_over;
  for (const KernelSeries& series : series_of(result)) {
    if (series.size() > 2) passed_over.insert(passed_over.end(), series.begin() + 1, series.end() - 1);
  }
  std::vector<Panel> panels;
  for (const KernelRun& kernel : result.kernels) {
    if (std::ranges::count(passed_over, &kernel) > 0) continue;
    auto panel = std::find_if(panels.begin(), panels.end(), [&](const Panel& candidate) {
      return cost_unit(*candidate.front()) == cost_unit(kernel) && candidate.size() < shapes.size();
    });
    if (panel == panels.end()) panel = panels.emplace(panel);
    panel->push_back(&kernel);
  }
  return panels;
}

Strings labels_of(const Result& result, const Panel& panel) {
  if (!series_of(result).empty()) return short_labels(panel);
  Strings labels;
  for (const KernelRun* kernel : panel) labels.push_back(kernel->label);
  return labels;
}

const Metric* trusted_overhead(const Cell* cell) {
  if (cell == nullptr || cell->is_control() || cell->outcome != Outcome::measured) return nullptr;
  return count_problem(*cell) ? nullptr : find_metric(cell->metrics, metric::overhead);
}

struct Row {
  std::string tracer;
  std::vector<const Cell*> cells;  // one for each kernel of the panel; may be null
  double highest = -std::numeric_limits<double>::infinity();
};

struct Group {
  std::string scenario;
  Row control;
  std::vector<Row> tracers;  // cheapest first, and those without a figure last
};

std::vector<Group> groups_of(const Result& result, const Panel& panel) {
  std::vector<Group> groups;
  for (const ScenarioRows& rows : scenario_rows(result)) {
    if (repeats_on_several_cpus(result, rows.scenario) && !series_of(result).empty()) continue;
    const auto row_of = [&](const std::string& tracer) {
      Row row{tracer};
      for (const KernelRun* kernel : panel) {
        row.cells.push_back(result.find_cell(kernel->label, rows.scenario, tracer));
        const Metric* const overhead = trusted_overhead(row.cells.back());
        if (overhead != nullptr) row.highest = std::max(row.highest, overhead->value);
      }
      return row;
    };
    Group group{rows.scenario, row_of(control_tracer)};
    for (const std::string& tracer : rows.tracers) {
      if (tracer != control_tracer) group.tracers.push_back(row_of(tracer));
    }
    std::erase_if(group.tracers,
                  [&](const Row& row) { return row.cells == decltype(row.cells)(panel.size()); });
    std::ranges::stable_sort(group.tracers, {},
                             [](const Row& row) { return std::pair(std::isinf(row.highest), row.highest); });
    if (!group.tracers.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

Axis axis_of(const std::vector<Group>& groups) {
  std::vector<double> values;
  for (const Group& group : groups) {
    for (const Row& row : group.tracers) {
      for (const Cell* cell : row.cells) {
        if (const Metric* const overhead = trusted_overhead(cell)) values.push_back(overhead->value);
      }
    }
  }
  std::sort(values.begin(), values.end());
  return values.empty() ? Axis::logarithmic(1, 1) : Axis::logarithmic(values.front(), values.back());
}

// The widths of a chart's columns.
struct Layout {
  double names = 0;
  double plot = 0;
  double figures = 0;  // for each kernel; 0 for none

  double plot_start() const { return margin + names; }
  double figures_end(std::size_t kernels) const {
    return plot_start() + plot + 2 * margin + figures * static_cast<double>(kernels);
  }
};

Layout layout_of(const Result& result, ChartForm form) {
  if (form == ChartForm::narrow) return {.names = 116, .plot = 180};
  std::size_t name = 12;
  std::size_t label = 11;
  for (const Cell& cell : result.cells) {
    name = std::max({name, display_width(printable(cell.scenario)), display_width(printable(cell.tracer))});
  }
  for (const Panel& panel : panels_of(result)) {
    for (const std::string& one : labels_of(result, panel))
      label = std::max(label, display_width(printable(one)));
  }
  const auto room = [](std::size_t count) { return static_cast<double>(count) * character_width; };
  return {.names = room(std::min<std::size_t>(name, 34) + 2),
          .plot = 460,
          .figures = room(std::min<std::size_t>(label, 22) + 2)};
}

std::string fitted(std::string_view name, double width) {
  return shorten(name, static_cast<std::size_t>(width / character_width));
}

// Draws one panel, from `top` down.
class PanelDrawing {
 public:
  PanelDrawing(const Result& result, const Panel& panel, const std::vector<Group>& groups, Layout layout,
               double top)
      : result_(result), panel_(panel), layout_(layout), axis_(axis_of(groups)), y_(top) {
    draw_legend();
    draw_tick_labels();
    const double grid_top = y_;
    for (const Group& group : groups) draw_group(group);
    draw_grid(grid_top);
    draw_tick_labels();
  }

  Markup drawing() const { return markup("{}{}", behind_, front_); }
  double bottom() const { return y_; }

 private:
  double x_of(double value) const { return layout_.plot_start() + layout_.plot * axis_.position(value); }

  void write(double x, const char* style, std::string_view text) {
    front_ += markup(R"(<text x="{:.0f}" y="{:.0f}" class="{}">{}</text>)", x, y_ + 15, style, text);
  }

  void mark(std::size_t kernel, double x, double y, const char* style = "") {
    front_ += markup(R"svg(<path class="k{}{}" transform="translate({:.1f} {:.1f})" d="{}"/>)svg", kernel,
                     style, x, y, shapes.at(kernel));
  }

  void draw_legend() {
    write(margin, "strong", fmt::format("Overhead in {}, log scale", cost_unit(*panel_.front())));
    const Strings labels = labels_of(result_, panel_);
    for (std::size_t i = 0; i < panel_.size(); ++i) {
      if (layout_.figures > 0) {
        mark(i, layout_.figures_end(i + 1) - 6, y_ + 11);
        y_ += line_height;
        write(layout_.figures_end(i + 1), "end strong", fitted(labels[i], layout_.figures - 1));
        y_ -= line_height;
      } else {
        y_ += line_height;
        mark(i, margin + 6, y_ + 11);
        write(margin + 18, "", fitted(labels[i], layout_.names + layout_.plot));
      }
    }
    y_ += line_height;
  }

  void draw_tick_labels() {
    for (const double tick : axis_.ticks()) write(x_of(tick), "middle faint", format_tick(tick));
    y_ += line_height;
  }

  void draw_grid(double top) {
    std::string major;
    std::string minor;
    for (const double tick : axis_.ticks()) {
      for (int times = 1; times < 10 && tick * times <= axis_.high(); ++times) {
        (times == 1 ? major : minor) += fmt::format("M{:.1f} {:.0f}V{:.0f}", x_of(tick * times), top, y_);
      }
    }
    behind_ = markup(R"(<path class="minor" d="{}"/><path class="major" d="{}"/>{})", minor, major, behind_);
  }

  void draw_group(const Group& group) {
    behind_ += markup(R"(<rect class="band" x="{}" y="{:.0f}" width="{:.0f}" height="{}"/>)", margin / 2, y_,
                      layout_.figures_end(panel_.size()), line_height);
    write(margin, "strong", fitted(group.scenario, layout_.names + layout_.plot / 2));
    if (layout_.figures > 0) write(layout_.figures_end(0), "end faint", "untraced cost");
    draw_figures(group.control);
    y_ += line_height;
    for (const Row& row : group.tracers) {
      write(margin, "", fitted(row.tracer, layout_.names - character_width));
      draw_marks(row);
      draw_figures(row);
      y_ += line_height;
      behind_ += markup(R"(<path class="minor" d="M{} {:.0f}h{:.0f}"/>)", margin / 2, y_,
                        layout_.figures_end(panel_.size()));
      front_.source += '\n';
    }
  }

  void draw_marks(const Row& row) {
    if (std::isinf(row.highest) && layout_.figures == 0) write(x_of(0) + 4, "faint", "no figure");
    for (std::size_t i = 0; i < panel_.size(); ++i) {
      const Metric* const overhead = trusted_overhead(row.cells[i]);
      if (overhead == nullptr) continue;
      // Kernels often agree, so each has its own height in the row.
      const auto count = static_cast<double>(panel_.size());
      const double y = y_ + line_height / 2 + (static_cast<double>(i) - (count - 1) / 2) * 16 / count;
      if (x_of(overhead->high) - x_of(overhead->low) > 4) {
        front_ += markup(R"(<path class="k{} interval" d="M{:.1f} {:.1f}H{:.1f}"/>)", i, x_of(overhead->low),
                         y, x_of(overhead->high));
      }
      mark(i, x_of(overhead->value), y, overhead->value < axis_.low() ? " below" : "");
    }
  }

  void draw_figures(const Row& row) {
    for (std::size_t i = 0; i < panel_.size() && layout_.figures > 0; ++i) {
      const Cell* const cell = row.cells[i];
      if (cell == nullptr) continue;
      const Figures figures = figures_of(result_, *cell);
      const bool has_figure = trusted_overhead(cell) != nullptr;
      std::string text = has_figure ? figures.overhead : cell->is_control() ? figures.cost : "no control";
      if (cell->outcome != Outcome::measured) {
        text = name_of(cell->outcome);
      } else if (count_problem(*cell)) {
        text = figures.cost;
      }
      write(layout_.figures_end(i + 1), has_figure ? "end" : "end faint", text);
    }
  }

  const Result& result_;
  const Panel& panel_;
  Layout layout_;
  Axis axis_;
  double y_;  // of the top of the current line
  Markup behind_;
  Markup front_;
};

// SVG of each tracer's overhead on each kernel, on a log scale. Empty if the result has no tracer.
Markup overhead_chart(const Result& result, ChartForm form) {
  const Layout layout = layout_of(result, form);
  Markup drawing;
  double width = 0;
  double height = 0;
  for (const Panel& panel : panels_of(result)) {
    const std::vector<Group> groups = groups_of(result, panel);
    if (groups.empty()) continue;
    const PanelDrawing drawn(result, panel, groups, layout, height + margin);
    drawing += drawn.drawing();
    width = std::max(width, layout.figures_end(panel.size()) + margin);
    height = drawn.bottom() + margin / 2;
  }
  if (drawing.empty()) return {};
  const Markup style =
      form == ChartForm::file ? markup("<style>{}</style>", html::verbatim("chart.css")) : Markup{};
  return html::fill("chart.svg", {{"width", markup("{:.0f}", width)},
                                  {"height", markup("{:.0f}", height)},
                                  {"style", style},
                                  {"drawing", drawing}});
}

}  // namespace

Markup html::overhead_section(const Result& result) {
  const Markup wide = overhead_chart(result, ChartForm::wide);
  if (wide.empty()) return {};
  return fill("overhead.html", {{"wide", wide}, {"narrow", overhead_chart(result, ChartForm::narrow)}});
}

std::string render_svg(const Result& result, const Style& /*style*/) {
  return overhead_chart(result, ChartForm::file).source;
}

}  // namespace tracegate
