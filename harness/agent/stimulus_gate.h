#pragma once

// How the agent starts the stimulus. That waits at a socket, sends a byte whenever it gets there, and is
// answered with one of the words below.
//
// A probe would see the stimulus come back from the socket, and one such hit makes a dead probe look alive.
// So for a run whose hits count, the stimulus is first told to stand by: it closes the socket, and waits for
// its word in shared memory, which takes no system call.

#include <atomic>

namespace tracegate::stimulus_gate {

inline constexpr int fd = 3;
inline constexpr int memory_fd = 4;
using SharedWord = std::atomic<char>;

inline constexpr char rehearse = 'r';
inline constexpr char stand_by = 's';  // the stimulus repeats this in the shared memory once it does
inline constexpr char go = 'g';
inline constexpr char go_in_guest = 'G';  // where it may use the loop device

}  // namespace tracegate::stimulus_gate
