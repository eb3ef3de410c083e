#pragma once

#include "model/result.h"

namespace tracegate {

// Every function of either profile. `before` may be null.
Explanation compare_profiles(const Profile& after, const Profile* before);

// Sets the cell's explanations afresh. `baseline` and `control` may be null.
void explain_cell(Cell& cell, const BaselineCell* baseline, const Cell* control);

}  // namespace tracegate
