#pragma once

#include <string>

#include "model/plan.h"
#include "toml/field.h"

namespace tracegate {

// The kinds of value that our files have beyond TOML's own.

// "1.5%" is 0.015.
double read_share(const Field& field);
// One limit, or an array with at most one of each kind.
Budget read_budget(const Field& field);

// A name that passes is_plain_name().
const std::string& read_name(const Field& field);
inline constexpr const char* name_rule =
    "a name has at most 200 bytes, no '/' or control character, no '.' first and no space at either end";

// The path as written, if something exists there, starting from `folder`, which is that of `owner`.
const std::string& read_path(const Field& field, const fs::path& folder, std::string_view owner = "scenario");

// The file itself, or a folder's entries by name, less those for which `is_left_out` holds. Throws an
// InputError if there is nothing at `path`, or the folder cannot be listed.
std::vector<fs::path> input_files(const fs::path& path, bool (*is_left_out)(const fs::path&));
// Throws an InputError about a file or folder as a whole.
[[noreturn]] void fail_path(const fs::path& path, std::string message, std::string hint = {});
// Absolute and without links, so that a ".." after it means the same to us and to the kernel.
fs::path real_path(const fs::path& path);

}  // namespace tracegate
