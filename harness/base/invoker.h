#pragma once

// The user behind sudo.

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace tracegate {

struct Invoker {
  uid_t uid = 0;
  gid_t gid = 0;
};

// Nothing unless we are root, and sudo names another user.
std::optional<Invoker> find_invoker();

// The number, for a user who has no name.
std::string user_name(uid_t uid);
// Empty if there is none.
fs::path home_of(uid_t uid);

// These do nothing without an invoker. A file system that has no owners is no failure.
void give_to_invoker(int fd);
void give_to_invoker(const fs::path& path);

// HOME, USER and LOGNAME, as NAME=value.
Strings invoker_variables();
// Gives up root for good.
void become_invoker();

}  // namespace tracegate
