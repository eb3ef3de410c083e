#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/units.h"
#include "judge/judge.h"
#include "report/axis.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"

namespace tracegate::html {
namespace {

constexpr std::size_t most_histograms = 240;
constexpr std::size_t most_open_groups = 2;
constexpr int bins = 120;
constexpr int tallest = 24;

struct Distribution {
  std::string tracer;
  const char* subject = "";
  const Histogram* histogram = nullptr;
  const Metric* p50 = nullptr;
  const Metric* p99 = nullptr;
};

// Those of one scenario on one kernel.
std::vector<Distribution> distributions_beside(const Result& result, const Cell& member) {
  std::vector<Distribution> operations;
  std::vector<Distribution> functions;
  for (const Cell& cell : result.cells) {
    if (cell.kernel != member.kernel || cell.scenario != member.scenario) continue;
    // A cell that missed events has too low a latency, just as it has too low a cost.
    if (cell.outcome != Outcome::measured || count_problem(cell)) continue;
    operations.push_back({cell.tracer, "operation", &cell.samples.latency,
                          find_metric(cell.metrics, metric::latency_p50),
                          find_metric(cell.metrics, metric::latency_p99)});
    functions.push_back({cell.tracer, "traced function", &cell.samples.function_latency,
                         find_metric(cell.metrics, metric::function_latency_p50),
                         find_metric(cell.metrics, metric::function_latency_p99)});
  }
  append(operations, functions);
  std::erase_if(operations, [](const Distribution& one) {
    return one.histogram->count() == 0 || one.p50 == nullptr || one.p99 == nullptr;
  });
  return operations;
}

// An SVG path. A bucket that is wider than a bin, as the kernel's powers of two are, is spread over its bins.
std::string bars(const Histogram& histogram, const Axis& axis) {
  const auto bin_of = [&](std::uint64_t value) {
    return std::min(static_cast<int>(axis.position(static_cast<double>(value)) * bins), bins - 1);
  };
  std::array<double, bins> counts{};
  for (const Histogram::Bucket& bucket : histogram.buckets) {
    int first = bin_of(bucket.low);
    int last = bin_of(bucket.high);
    // A narrow bucket on the edge of two bins would look twice as wide as its like.
    if (last == first + 1) first = last = bin_of(bucket.low + (bucket.high - bucket.low) / 2);
    for (int bin = first; bin <= last; ++bin)
      counts.at(bin) += static_cast<double>(bucket.count) / (last - first + 1);
  }
  const double most = *std::max_element(counts.begin(), counts.end());
  std::string path;
  for (int bin = 0; bin < bins; ++bin) {
    if (counts.at(bin) == 0) continue;
    const long height = std::max(2L, std::lround(tallest * std::log1p(counts.at(bin)) / std::log1p(most)));
    path += fmt::format("M{} {}v-{}", bin, tallest, height);
  }
  return path;
}

Markup group_of(const std::vector<Distribution>& distributions, const KernelRun& kernel, const Cell& member,
                bool is_open) {
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  for (const Distribution& one : distributions) {
    least = std::min(least, one.histogram->buckets.front().low);
    most = std::max(most, one.histogram->buckets.back().high);
  }
  const Axis axis = Axis::logarithmic(static_cast<double>(least), static_cast<double>(most));
  Markup ticks;
  std::string grid;
  for (const double tick : axis.ticks()) {
    ticks += markup(R"(<text x="{:.1f}%" y="75%">{}</text>)", 100 * axis.position(tick), format_tick(tick));
    grid += fmt::format("M{:.1f} 0V{}", bins * axis.position(tick) - 0.5, tallest);
  }
  Table table = Table::with_columns(
      {{{"tracer"}},
       {{"samples"}, Align::right, "wide"},
       {{"p50"}, Align::right},
       {{"p99"}, Align::right},
       {entry(markup(R"(<svg aria-hidden="true">{}</svg>)", ticks)), Align::left, "track"}});
  for (const Distribution& one : distributions) {
    table.add({entry(markup(R"({} <span class="dim">{}</span>)", one.tracer, one.subject)),
               {format_count(one.histogram->count())},
               {format_number(one.p50->value)},
               {format_number(one.p99->value)},
               entry(markup(R"(<svg viewBox="-.5 0 {} {}" preserveAspectRatio="none" aria-hidden="true">)"
                            R"(<path class="grid" d="{}"/><path class="bars" d="{}"/></svg>)",
                            bins, tallest, grid, bars(*one.histogram, axis)))});
  }
  return disclosure(is_open, member.kernel + "/" + member.scenario,
                    "in " + unit_on(kernel, *distributions.front().p50),
                    render_table(table, "tracks latency"));
}

}  // namespace

Markup latency_section(const Result& result) {
  Markup groups;
  std::set<std::pair<std::string, std::string>> seen;
  std::size_t drawn = 0;
  std::size_t omitted = 0;
  for (const Cell* cell : cells_by_interest(result)) {
    if (!seen.emplace(cell->kernel, cell->scenario).second) continue;
    std::vector<Distribution> distributions = distributions_beside(result, *cell);
    const std::size_t fitting = std::min(distributions.size(), most_histograms - drawn);
    omitted += distributions.size() - fitting;
    if (fitting == 0) continue;
    distributions.resize(fitting);
    groups += group_of(distributions, result.kernel(cell->kernel), *cell, seen.size() <= most_open_groups);
    drawn += fitting;
  }
  if (groups.empty()) return {};
  return fill("latency.html", {{"groups", groups += left_out(omitted, "histogram", "result.json")}});
}

}  // namespace tracegate::html
