#pragma once

#include "tracer/tracer.h"

namespace tracegate {

// A stack's tracers; any other tracer by itself.
inline std::span<const TracerSpec> layers_of(const TracerSpec& spec) {
  return spec.layers.empty() ? std::span(&spec, 1) : spec.layers;
}

// Attaches a tracer, or each of a stack's. `workload` has the workload's pid; its settings are not used.
std::unique_ptr<Tracer> attach_tracer(const TracerSpec& spec, const Attachment& workload);

}  // namespace tracegate
