#pragma once

#include <functional>

#include "model/selfcheck.h"
#include "run/matrix.h"

namespace tracegate {

// Two workloads of system calls, each alone and under a software counter, which needs no tracefs.
std::vector<Scenario> selfcheck_scenarios();

// Measures the matrix, and judges it with `judge`.
using MeasureMatrix = std::function<Result(const Matrix& matrix, const std::function<void(Result&)>& judge)>;

// Takes a baseline, gates `runs` unchanged runs on it, and then runs with ever smaller planted slowdowns.
// The matrix has one kernel, on the wall clock. `stage` is told what comes next. A cell in error is an Error.
Selfcheck run_selfcheck(Matrix matrix, unsigned runs, const MeasureMatrix& measure, const Notify& stage);

}  // namespace tracegate
