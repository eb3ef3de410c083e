#pragma once

#include <string>

#include "model/result.h"

namespace tracegate {

enum class ChartForm {
  file,    // stands alone: it has its own style and background, for light and dark
  wide,    // the same for a page that has chart.css
  narrow,  // for such a page on a phone: without the columns of figures
};

// SVG of each tracer's overhead on each kernel, on a log scale. Empty if the result has no tracer.
std::string overhead_chart(const Result& result, ChartForm form = ChartForm::file);

}  // namespace tracegate
