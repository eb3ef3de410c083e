#pragma once

// The stimulus is started before a probe is watched, and held at a gate, so that starting it adds no hits but
// those of its exec. It sends one byte whenever it reaches the gate, and then waits for one of these.

namespace tracegate::stimulus_gate {

inline constexpr int fd = 3;

inline constexpr char rehearse = 'r';  // come straight back
inline constexpr char go = 'g';
inline constexpr char go_in_guest = 'G';  // where devices may be used freely

}  // namespace tracegate::stimulus_gate
