#pragma once

#include <functional>

#include "base/files.h"

struct archive;

namespace tracegate {

// What to do with a member of an archive.
enum class Unpacking { skip, take, take_and_stop };
// Is given the member's path, relative and without "./".
using UnpackingChoice = std::function<Unpacking(const fs::path&)>;

// Writes the files, folders and links of an open archive into a folder. A member that would land outside it,
// by ".." or through a link, is an Error, and so is damage.
void unpack_members(archive* reader, const fs::path& folder, const UnpackingChoice& choose);

}  // namespace tracegate
