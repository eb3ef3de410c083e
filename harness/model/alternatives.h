#pragma once

// Kernel functions get renamed and inlined, so a tracer's key may name several: "new_name|old_name". The
// first that a kernel has is traced there.

#include <functional>

#include "model/settings.h"

namespace tracegate {

// "kprobe/a|b" is {"kprobe/a", "kprobe/b"}. A value without '|' is its own only alternative.
Strings alternatives_of(const std::string& value);

// Replaces each value that lists alternatives by the one that `choose` returns.
using ChooseAlternative = std::function<std::string(const Key& key, const std::string& value)>;
Settings with_alternatives_chosen(Settings settings, const TracerSchema& schema,
                                  const ChooseAlternative& choose);

// That each alternative names a kernel function, and then the schema's own check.
std::optional<SettingProblem> check_settings(const Settings& settings, const TracerSchema& schema);

}  // namespace tracegate
