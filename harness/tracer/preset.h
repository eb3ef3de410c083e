#pragma once

#include <string_view>
#include <vector>

#include "tracer/tracer.h"

namespace tracegate {

// Adds `command`, and a type for each file of presets/.
std::vector<TracerType> with_outside_tracers(std::vector<TracerType> types);

// The settings of `command` that a preset's own stand for. Throws Unsupported for a scope that it lacks.
Settings expand_preset(std::string_view type, const Settings& settings, Scope scope);

// Throws Unsupported, with the package to install, if the type is a preset whose tools this machine lacks.
// A type's examine() looks only at the kernel, since a guest gets a tool only to run it.
void require_preset_tools(std::string_view type);

}  // namespace tracegate
