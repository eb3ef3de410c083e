#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path);
// An Error if it is larger than `limit`, which is a whole number of MiB.
std::string read_file(const fs::path& path, std::size_t limit);
// Nothing if the file cannot be read, for whatever reason.
std::optional<std::string> try_read_file(const fs::path& path);

// Creates the folder if needed. A reader sees the old contents or the new, never a part.
void write_file_atomically(const fs::path& path, std::string_view contents);

// Whether `path` is `folder` or lies in it, going by their names alone.
bool is_within(const fs::path& path, const fs::path& folder);

// In any letter case. `extension` is in lower case, with its dot.
bool has_extension(const fs::path& path, std::string_view extension);

void create_folder(const fs::path& path);
// Sorted by name; empty if the folder does not exist.
std::vector<fs::path> list_folder(const fs::path& path);

// A new folder that is removed, with all that it holds, on destruction.
class TempFolder {
 public:
  explicit TempFolder(const fs::path& parent = fs::temp_directory_path());
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace tracegate
