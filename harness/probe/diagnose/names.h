#pragma once

#include <functional>
#include <string>

#include "probe/diagnose/evidence.h"

namespace tracegate {

// Hints for a name that the kernel did not know, drawn from its own lists and from the run's other kernels.
Strings missing_function_hints(const std::string& name, const Circumstances& circumstances);
// `event` is "system/name", "system/*", "*/name" or a bare word. `own` are those that the recipe has defined.
Strings missing_event_hints(const std::string& event, const Strings& own, const Circumstances& circumstances);

bool has_event(const KernelFacts& kernel, const std::string& pattern);
// `hints`, and then "LABEL has it" if `has` holds for any of the run's other kernels.
Strings with_other_kernels(Strings hints, const Circumstances& circumstances,
                           const std::function<bool(const KernelFacts&)>& has);

// Whether `other` is `name` in a later form, or the compiler's: openat2 for open, f.isra.0 for f.
bool is_variant_of(std::string_view other, std::string_view name);
// The names that are most like this one, best first.
Strings similar_names(std::string_view name, const Strings& candidates, std::size_t most);

}  // namespace tracegate
