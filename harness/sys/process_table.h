#pragma once

// Processes that are not our children, as /proc shows them.

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"

namespace tracegate {

// A file of /proc/PID; empty if the process is gone.
std::string read_about(pid_t pid, const char* file);
// The fields of /proc/PID/stat after the name, so the first is the state, which proc(5) numbers 3.
Strings stat_fields(pid_t pid);

std::vector<pid_t> all_processes();
// "pid 812 (cat trace_pipe, user root)"
std::string describe_process(pid_t pid);
// Whether it runs. A zombie does not.
bool is_running(pid_t pid);
// The letter that ps shows for a thread, such as R or D; 0 if it is gone.
char state_of(pid_t thread);
// Those that its first thread has started.
std::vector<pid_t> children_of(pid_t pid);
// The threads of a process and of all its descendants.
std::vector<pid_t> process_tree(pid_t root);
// Whether a uprobe, a debugger or a preloaded library may have changed its code. True if unknown.
bool has_hooked_code(pid_t pid);
// Whether it has a handler for this signal.
bool handles_signal(pid_t pid, int signal);

// The number of the scheduler's group for the process's session. Unlike a session id it is never given out
// twice in one boot. Empty without CONFIG_SCHED_AUTOGROUP.
std::string session_serial(pid_t pid);
// Whether it was started with this NAME=value.
bool has_variable(pid_t pid, const std::string& variable);

using ProcessFilter = std::function<bool(pid_t)>;

// Those that run and are chosen, with their descendants, but never this process.
std::vector<pid_t> find_families(const ProcessFilter& chosen);
// Ends them. They get SIGINT and a few seconds first, in which an outside tracer removes its probes.
// Returns those that even SIGKILL did not end.
std::vector<pid_t> end_families(const ProcessFilter& chosen);

}  // namespace tracegate
