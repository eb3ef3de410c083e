#pragma once

// Whose the things in tracefs are. The kernel keeps no owner, so we go by names and by open files.

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

// "/sys/kernel/debug/tracing/options/markers" gives "options/markers". Nothing for a file elsewhere.
std::optional<std::string> name_in_tracefs(std::string_view file);

// The pid in the name of an instance, or in an event's "GROUP/NAME", if the name has one of our forms.
std::optional<pid_t> maker_of_instance(std::string_view name);
std::optional<pid_t> maker_of_event(std::string_view event);

// Of the text of an error_log.
bool holds_only_our_errors(std::string_view log);

// "pid 812 (cat trace_pipe, user root) has trace_pipe open", or "" if no other process has a file of this
// buffer open. The buffer is the top of tracefs, or an instance.
std::string who_has_open(const fs::path& buffer);

}  // namespace tracegate
