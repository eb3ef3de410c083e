#include "report/selfcheck_text.h"

#include <fmt/format.h>

#include "base/units.h"
#include "report/numbers.h"
#include "report/table.h"

namespace tracegate {
namespace {

std::string render_tallies(const Selfcheck& selfcheck, const Style& style) {
  Table table({Align::left, Align::right, Align::right, Align::right});
  table.add({{"cells with"}, {"pass"}, {"inconclusive"}, {"fail"}});
  const auto add = [&](const std::string& change, const StatusTally& cells) {
    table.add({{change},
               {format_count(cells.pass)},
               {format_count(cells.inconclusive)},
               {format_count(cells.fail)}});
  };
  add("no change", selfcheck.unchanged);
  for (const PlantedTally& planted : selfcheck.planted)
    add(format_percent(planted.slowdown) + " more work", planted.cells);
  return table.render(style);
}

std::string smallest_change(const Selfcheck& selfcheck) {
  if (selfcheck.planted.empty()) return "not known, since work can be planted only in a built-in workload";
  if (!selfcheck.smallest_detected) return "over " + format_percent(selfcheck.planted.front().slowdown);
  return format_percent(*selfcheck.smallest_detected) + ", which failed at least 4 cells in 5";
}

}  // namespace

std::string render_selfcheck(const Selfcheck& selfcheck, const Style& style) {
  std::string text = fmt::format("Cells: {}\n\n{}\n", printable(join(selfcheck.cells, ", ")),
                                 render_tallies(selfcheck, style));
  for (const Disturbance& warning : selfcheck.warnings) {
    text += fmt::format("{} {}\n    remedy: {}\n\n", paint("warning", Colour::yellow, style),
                        printable(warning.message), warning.remedy());
  }
  const double rate = static_cast<double>(selfcheck.false_alarms) / selfcheck.runs;
  return text + fmt::format(
                    "False-alarm rate: {} ({} in {}); at most {} with 95% confidence\n"
                    "Smallest detectable change: {}\n",
                    format_percent(rate), selfcheck.false_alarms, count_of(selfcheck.runs, "run"),
                    format_percent(selfcheck.false_alarm_rate_bound), smallest_change(selfcheck));
}

}  // namespace tracegate
