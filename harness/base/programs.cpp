#include "base/programs.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace tracegate {
namespace {

std::optional<fs::path> if_executable(const fs::path& candidate) {
  std::error_code error;
  fs::path path = fs::absolute(candidate, error).lexically_normal();
  if (!fs::is_regular_file(path, error) || access(path.c_str(), X_OK) != 0) return std::nullopt;
  return path;
}

}  // namespace

std::optional<fs::path> find_program(std::string_view name, const fs::path& folder) {
  if (contains(name, "/")) return if_executable(folder / name);
  const char* const path = std::getenv("PATH");
  Strings places = split(path != nullptr ? path : "/usr/bin:/bin", ":");
  // Debian keeps these off an ordinary user's PATH.
  places.insert(places.end(), {"/usr/sbin", "/sbin"});
  for (const std::string& place : places) {
    if (auto program = if_executable(folder / place / name)) return program;
  }
  return std::nullopt;
}

}  // namespace tracegate
