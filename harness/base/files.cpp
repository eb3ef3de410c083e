#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/error.h"
#include "base/fd.h"
#include "base/invoker.h"
#include "base/run_token.h"
#include "base/text.h"

namespace tracegate {

std::string read_file(const fs::path& path) {
  return read_all(Fd::open(path, O_RDONLY).get(), path.native());
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const Fd file = Fd::open(path, O_RDONLY);
  const auto refuse_beyond_limit = [&](std::uintmax_t size) {
    if (size > limit)
      throw Error(fmt::format("{} is larger than the limit of {} MiB", path.native(), limit >> 20));
  };
  std::error_code has_no_size;
  if (const std::uintmax_t size = fs::file_size(path, has_no_size); !has_no_size) refuse_beyond_limit(size);
  std::string all;
  for (std::string part; !(part = read_some(file.get(), path.native())).empty(); all += part) {
    refuse_beyond_limit(all.size() + part.size());
  }
  return all;
}

std::optional<std::string> try_read_file(const fs::path& path) {
  try {
    return read_file(path);
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

void write_file_atomically(const fs::path& path, std::string_view contents) {
  if (path.has_parent_path()) create_folder(path.parent_path());
  // Containers and machines that share a folder may also share thread ids.
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const fs::path partial = path.parent_path() / fmt::format(".partial-{}-{}", gettid(), now);
  const std::string action = "cannot write " + path.string();
  try {
    // O_EXCL, so that a planted symbolic link cannot make root overwrite and chown another file.
    const Fd file(checked(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), action));
    give_to_invoker(file.get());
    write_all(file.get(), contents, path.native());
    checked(fsync(file.get()), action);
    checked(rename(partial.c_str(), path.c_str()), action);
  } catch (const Error&) {
    unlink(partial.c_str());
    throw;
  }
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

bool has_extension(const fs::path& path, std::string_view extension) {
  return to_lower(path.extension().native()) == extension;
}

void create_folder(const fs::path& path) {
  std::error_code error;
  if (find_invoker()) {
    fs::path partial;
    for (const fs::path& part : path) {
      partial /= part;
      if (fs::create_directory(partial, error)) give_to_invoker(partial);
    }
  }
  fs::create_directories(path, error);
  if (error) throw SystemError("cannot create the folder " + path.string(), error.value());
}

std::vector<fs::path> list_folder(const fs::path& path) {
  std::error_code error;
  const fs::directory_iterator entries(path, error);
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) return {};
  if (error) throw SystemError("cannot list " + path.string(), error.value());
  std::vector<fs::path> paths(begin(entries), end(entries));
  std::sort(paths.begin(), paths.end());
  return paths;
}

TempFolder::TempFolder(const fs::path& parent) {
  create_folder(parent);
  const std::string action = "cannot create a folder in " + parent.string();
  std::string name = parent / (temp_folder_prefix() + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) throw SystemError(action);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tracegate
