#pragma once

#include <string>

#include "model/calibration_report.h"
#include "report/style.h"

namespace tracegate {

std::string render_calibration(const CalibrationReport& report, const Style& style);

}  // namespace tracegate
