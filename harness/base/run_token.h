#pragma once

// On a live machine, an agent's processes and scratch folders bear a token, by which they are found if it
// dies.

#include <string>

namespace tracegate {

inline constexpr const char* run_variable = "TRACEGATE_RUN";

// Makes a new token, and puts it in the environment.
std::string start_run_token();
// How the name of each TempFolder starts.
std::string temp_folder_prefix();

}  // namespace tracegate
