#pragma once

#include "cli/options.h"
#include "model/baseline.h"
#include "run/matrix.h"

namespace tracegate {

// The stored baselines of a run. One that saves reads them too, to show what it changes, and so that a
// damaged file is refused before anything is measured.
References load_references(const Options& options, const Matrix& matrix);

// Those that saving this result would replace.
References replaced_by(const Result& result, const Options& options);

}  // namespace tracegate
