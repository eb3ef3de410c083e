#include "base/programs.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/fd.h"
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

std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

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

std::string script_problem(const fs::path& program) {
  if (access(program.c_str(), R_OK) != 0) return "";
  const std::string start = read_some(Fd::open(program, O_RDONLY).get(), program.native());
  if (start.starts_with("\177ELF")) return "";
  const Strings words =
      start.starts_with("#!") ? split(start.substr(2, start.find('\n') - 2), " \t") : Strings();
  if (words.empty()) return "does not start with a line such as #!/bin/sh";
  if (words.back().ends_with('\r')) return "has Windows line endings";
  if (words[0].starts_with('/') && !if_executable(words[0]))
    return "needs " + words[0] + ", which is missing";
  return "";
}

}  // namespace tracegate
