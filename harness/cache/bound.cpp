// Keeps the cache within its size.

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/programs.h"
#include "base/text.h"
#include "base/units.h"
#include "cache/cache.h"

namespace tracegate {
namespace {

// What this process holds and has used of the cache. All Cache objects share it.
struct CacheUse {
  std::mutex mutex;
  fs::path folder;
  Fd lock;
  double bound = 0;
  std::set<fs::path> used;
};

CacheUse& cache_use() {
  static CacheUse use;
  return use;
}

double bound_from_environment() {
  const std::string text = environment_variable("TRACEGATE_CACHE_SIZE");
  const auto size = parse_quantity(text.empty() ? "10 GiB" : text);
  constexpr std::string_view prefixes = "kmgt";
  if (!size || size->unit.empty() || !contains(prefixes, size->unit.substr(0, 1)) ||
      !is_one_of(size->unit.substr(1), {"", "ib"})) {
    throw InputError(fmt::format("TRACEGATE_CACHE_SIZE: '{}' is not a size such as 10GiB or 500MiB", text));
  }
  return size->number * std::pow(1024, prefixes.find(size->unit[0]) + 1);
}

// By the names that we give them, in case the folder also holds something of the user's.
std::vector<fs::path> cache_entries(const fs::path& cache, std::vector<fs::path>& leftovers) {
  std::string hash;
  for (int digit = 0; digit < 16; ++digit) hash += "[0-9a-f]";
  const std::string sha256 = hash + hash + hash + hash;
  const std::string release = "[0-9]*-a[mr][dm]64";
  std::vector<std::pair<fs::path, Strings>> parts{
      {"kernels",
       {"linux-image-*_*[0-9]", "package-" + hash, "download-" + sha256, "image-" + sha256 + "-*",
        "mainline-" + release}},
      {"snapshots", {hash + ".state", hash + ".checksum"}},
      {"configs", {hash, hash + ".packaged"}},
      {"facts", {hash}},
      {"roots", {"*-a[mr][dm]64"}},
      {"builds", {hash, hash + "-no-btf"}},
      {"headers", {release, release + "-dbg"}},
      {"tool-modules", {hash, "kept-" + hash}}};
  for (const fs::path& family : list_folder(cache / "modules")) parts.push_back({family, {hash}});

  std::vector<fs::path> entries;
  for (const auto& [part, patterns] : parts) {
    for (const fs::path& path : list_folder(cache / part)) {
      const std::string name = path.filename();
      if (name.starts_with(".tracegate-") || name.starts_with(".partial-")) leftovers.push_back(path);
      if (std::ranges::any_of(patterns, [&](const std::string& one) { return matches_glob(name, one); }))
        entries.push_back(path);
    }
  }
  return entries;
}

// Renamed first, so that a kill cannot leave half an entry that passes for a whole one.
void remove_entry(const fs::path& entry) {
  const TempFolder bin(entry.parent_path());
  fs::rename(entry, bin.path() / "entry");
}

// Removes what a killed write_file_atomically() has left. The entry keeps its place among the least recently
// used.
void remove_partial_files(const fs::path& entry) {
  std::error_code not_ours;
  const fs::file_time_type last_used = fs::last_write_time(entry, not_ours);
  for (const fs::path& file : list_folder(entry)) {
    if (file.filename().native().starts_with(".partial-") && fs::remove(file, not_ours))
      fs::last_write_time(entry, last_used, not_ours);
  }
}

std::uint64_t bytes_in(const fs::path& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return 0;
  std::uint64_t bytes = info.st_blocks * 512;
  if (!S_ISDIR(info.st_mode)) return bytes;
  for (const fs::path& inside : list_folder(path)) bytes += bytes_in(inside);
  return bytes;
}

// The disk space that the entries take. A kernel's headers or build are tens of thousands of files, so a
// folder's size is stored, and holds until its modification time changes, as it does with each use.
class CacheSizes {
 public:
  explicit CacheSizes(fs::path cache) : cache_(std::move(cache)) {
    for (const std::string& line : split(try_read_file(file_).value_or(""), "\n")) {
      const Strings fields = split(line, "\t");
      if (const auto bytes = fields.size() == 2 ? parse_unsigned(fields[1]) : std::nullopt)
        stored_[fields[0]] = *bytes;
    }
  }

  std::uint64_t bytes_of(const fs::path& entry) {
    if (!fs::is_directory(entry)) return bytes_in(entry);
    const std::string key = fmt::format("{}@{}", entry.lexically_relative(cache_).native(),
                                        fs::last_write_time(entry).time_since_epoch().count());
    return current_[key] = stored_.contains(key) ? stored_.at(key) : bytes_in(entry);
  }

  // Keeps the sizes of the folders that were asked for.
  void save() const {
    if (current_ == stored_) return;
    std::string text;
    for (const auto& [key, bytes] : current_) text += fmt::format("{}\t{}\n", key, bytes);
    write_file_atomically(file_, text);
  }

 private:
  fs::path cache_;
  fs::path file_ = cache_ / "folder-sizes";
  // By "PATH@TIME".
  std::map<std::string, std::uint64_t> stored_;
  std::map<std::string, std::uint64_t> current_;
};

void trim_cache(const CacheUse& use) {
  std::vector<fs::path> leftovers;
  std::vector<fs::path> entries = cache_entries(use.folder, leftovers);
  const auto is_used = [&](const fs::path& entry) {
    return std::ranges::any_of(use.used, [&](const fs::path& path) { return is_within(path, entry); });
  };
  std::error_code not_ours;
  for (const fs::path& entry : entries) {
    if (is_used(entry)) fs::last_write_time(entry, fs::file_time_type::clock::now(), not_ours);
  }
  if (flock(use.lock.get(), LOCK_EX | LOCK_NB) != 0) return;

  for (const fs::path& path : leftovers) fs::remove_all(path, not_ours);
  for (const fs::path& entry : entries) remove_partial_files(entry);
  std::ranges::sort(entries, std::greater(),
                    [](const fs::path& entry) { return fs::last_write_time(entry); });
  CacheSizes sizes(use.folder);
  double total = 0;
  for (const fs::path& entry : entries) {
    total += static_cast<double>(sizes.bytes_of(entry));
    if (total > use.bound && !is_used(entry)) remove_entry(entry);
  }
  sizes.save();
}

}  // namespace

void Cache::hold() const {
  CacheUse& use = cache_use();
  const std::lock_guard guard(use.mutex);
  if (use.folder == folder_) return;
  use.bound = bound_from_environment();
  use.lock = await_lock("in-use", LOCK_SH);
  use.folder = folder_;
}

fs::path Cache::mark_used(fs::path path) const {
  hold();
  CacheUse& use = cache_use();
  const std::lock_guard guard(use.mutex);
  use.used.insert(fs::weakly_canonical(fs::absolute(path)));
  return path;
}

CacheTrimming::~CacheTrimming() {
  CacheUse& use = cache_use();
  try {
    if (!use.folder.empty()) {
      use.folder = fs::canonical(use.folder);
      trim_cache(use);
    }
  } catch (const std::exception&) {
    // The run's own work is done, and the next tries again.
  }
  use.lock.close();
  use.folder.clear();
}

}  // namespace tracegate
