#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/module_recipe.h"
#include "tracer/tracer.h"

namespace tracegate {

// Adds `command`, and a type for each file of presets/.
std::vector<TracerType> with_outside_tracers(std::vector<TracerType> types);

// The settings of `command` that a preset's own stand for. Throws Unsupported for a scope that it lacks.
Settings expand_preset(std::string_view type, const Settings& settings, Scope scope);

// How to build the kernel module whose path the agent needs in the setting `module`. Nothing unless the type
// is a preset that has one. Throws as require_preset_tools() does.
std::optional<ModuleRecipe> preset_module(std::string_view type, const Settings& settings,
                                          const fs::path& folder);

// Throws Unsupported, with the package to install, if the type is a preset whose tools this machine lacks.
// A type's examine() looks only at the kernel, since a guest gets a tool only to run it.
void require_preset_tools(std::string_view type);

}  // namespace tracegate
