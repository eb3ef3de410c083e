#include "report/calibration_text.h"

#include <fmt/format.h>

#include "base/units.h"
#include "report/numbers.h"
#include "report/table.h"

namespace tracegate {

std::string render_calibration(const CalibrationReport& report, const Style& style) {
  const Calibration& fit = report.profile.calibration.value();
  Table cells = Table::with_columns({{{"cell"}},
                                     {{"measured ns"}, Align::right},
                                     {{"estimated ns"}, Align::right},
                                     {{"error"}, Align::right},
                                     {{"by instructions alone"}, Align::right}});
  for (const CalibratedCell& cell : report.cells) {
    cells.add({{cell.name},
               {format_number(cell.measured)},
               {format_number(cell.by_events)},
               {format_change(cell.by_events / cell.measured - 1)},
               {format_change(cell.by_instructions / cell.measured - 1)}});
  }
  std::string text =
      fmt::format("{}, {} GHz, Linux {}\n\n{}\n", printable(fit.cpu), format_number(report.profile.ghz),
                  printable(fit.release), cells.render(style));
  for (const std::string& warning : report.warnings)
    text += fmt::format("{} {}\n", paint("warning", Colour::yellow, style), printable(warning));
  return text +
         fmt::format(
             "Each estimate is from a fit that did not see its workload. Measured times repeat within {}.\n"
             "The median error is {}, and nine in ten are within {}; by instructions alone, {} and {}.\n",
             format_percent(report.noise), format_percent(fit.median_error),
             format_percent(fit.ninth_decile_error), format_percent(report.median_error_of_instructions),
             format_percent(report.ninth_decile_error_of_instructions));
}

}  // namespace tracegate
