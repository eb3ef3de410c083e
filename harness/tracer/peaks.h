#pragma once

// The gauges of tracers that watch for a worst case.
namespace tracegate::peak {

inline constexpr const char* latency = "max_latency";
// A figure that tells of the emulator, and so cannot be gated.
inline constexpr const char* emulated_latency = "emulated_max_latency";
inline constexpr const char* stack = "max_stack";

}  // namespace tracegate::peak
