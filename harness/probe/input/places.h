#pragma once

#include <string>

#include "probe/input/shell_words.h"

namespace tracegate {

inline constexpr const char* tracefs_mount_point = "/sys/kernel/tracing";

// What a path in a recipe leads to.
struct Place {
  enum class Kind { tracefs, sysctl, elsewhere, unknown };
  Kind kind = Kind::elsewhere;
  std::string file;  // from the top of tracefs, which is ""; for a sysctl or elsewhere, absolute
  Remark why_unknown;
  bool resembles_tracefs = false;  // of an unknown place
};

// The working directory of a recipe's shell.
struct Directory {
  std::string path;   // absolute; empty before the first cd
  bool lost = false;  // after a cd that we could not follow
};

// Resolves paths by their text alone, as they are meant for another machine.
class Places {
 public:
  explicit Places(fs::path start) : start_(std::move(start)) {}

  void add_mount(const std::string& path) { mounts_.insert(mounts_.begin(), path); }
  Place locate(const Word& word, const Directory& directory) const;
  // The absolute path that a cd to `word` leads to.
  std::string absolute(const Word& word, const Directory& directory) const;
  // Whether a mount point appears anywhere in `text`, as in of=/sys/kernel/tracing/trace.
  bool is_mentioned_in(std::string_view text) const;

 private:
  fs::path start_;
  Strings mounts_{tracefs_mount_point, "/sys/kernel/debug/tracing"};
};

// Whether it names a file through which an event is controlled.
bool is_event_file(std::string_view name);
// Whether a relative path starts with a name that is found at the top of tracefs.
bool starts_like_tracefs(std::string_view path);

}  // namespace tracegate
