#pragma once

// What a document that was read must hold beyond its JSON's shape. Each throws Error at the first fault.

#include "model/baseline.h"
#include "model/result.h"
#include "model/validation.h"

namespace tracegate {

void check_soundness(const Baseline& baseline);
void check_soundness(const Result& result);
void check_soundness(const Validation& validation);

}  // namespace tracegate
