#pragma once

#include <array>
#include <chrono>

#include "tracefs/undo/journal.h"

namespace tracegate {

// What tracegate passes to an agent on a live machine, after the link at descriptor 3.
namespace guardian {
inline constexpr std::string_view option = "--guarded";
inline constexpr int lifeline_fd = 4;  // a pipe that closes when tracegate ends, however it does
inline constexpr std::array lock_fds{5, 6};
// For the agent to undo its own changes, once it is told to end.
inline constexpr std::chrono::seconds agent_grace{30};
}  // namespace guardian

// Clears up after dead runs, and forks. It returns in the child, with the journal for its changes.
//
// The parent is the guardian. It has a session of its own, which no signal to tracegate's group reaches, and
// inherits every orphan. When the lifeline closes or the child ends, it ends all its descendants, replays the
// journal, and ends as the child did.
Journal start_guardian();

}  // namespace tracegate
