#include "cache/sizes.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/text.h"

namespace tracegate {
namespace {

constexpr const char* sizes_file = "folder-sizes";

std::uint64_t bytes_in(const fs::path& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return 0;
  std::uint64_t bytes = info.st_blocks * 512;
  if (!S_ISDIR(info.st_mode)) return bytes;
  for (const fs::path& inside : list_folder(path)) bytes += bytes_in(inside);
  return bytes;
}

}  // namespace

CacheSizes::CacheSizes(fs::path cache) : cache_(std::move(cache)) {
  for (const std::string& line : split(try_read_file(cache_ / sizes_file).value_or(""), "\n")) {
    const Strings fields = split(line, "\t");
    if (const auto bytes = fields.size() == 2 ? parse_unsigned(fields[1]) : std::nullopt)
      stored_[fields[0]] = *bytes;
  }
}

std::uint64_t CacheSizes::bytes_of(const fs::path& entry) {
  if (!fs::is_directory(entry)) return bytes_in(entry);
  const std::string key = fmt::format("{}@{}", entry.lexically_relative(cache_).native(),
                                      fs::last_write_time(entry).time_since_epoch().count());
  const auto stored = stored_.find(key);
  return current_[key] = stored != stored_.end() ? stored->second : bytes_in(entry);
}

void CacheSizes::save() const {
  if (current_ == stored_) return;
  std::string text;
  for (const auto& [key, bytes] : current_) text += fmt::format("{}\t{}\n", key, bytes);
  write_file_atomically(cache_ / sizes_file, text);
}

}  // namespace tracegate
