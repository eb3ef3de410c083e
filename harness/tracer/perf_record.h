#pragma once

#include "tracer/tracer.h"

namespace tracegate {

TracerType perf_record_type();

}  // namespace tracegate
