#pragma once

#include <string>

#include "model/selfcheck.h"
#include "report/style.h"

namespace tracegate {

std::string render_selfcheck(const Selfcheck& selfcheck, const Style& style);

}  // namespace tracegate
