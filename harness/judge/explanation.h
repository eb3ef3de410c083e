#pragma once

#include "model/result.h"

namespace tracegate {

// Every function of either profile. `before` may be null.
Explanation compare_profiles(const Profile& after, const Profile* before);

// Adds the explanations to the cell's judgement. `baseline` and `control` may be null.
Judgement explained(Judgement judgement, const Cell& cell, const BaselineCell* baseline, const Cell* control);

}  // namespace tracegate
