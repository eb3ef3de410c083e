#pragma once

// Where a guest's programs and libraries come from.
//
// A guest of this machine's architecture gets this machine's files. Another gets the same paths from Debian's
// packages for its own, so that a scenario may name `sh` or `strace` whatever the kernel. Files outside the
// system's folders are the user's, and are the same for both.

#include <optional>
#include <vector>

#include "kernel/debian/root.h"

namespace tracegate {

// Any thread may use it. All paths are the guest's, unless a comment says otherwise.
class Userland {
 public:
  Userland(const Architecture& architecture, const Cache& cache, const Notify& notify);

  const Architecture& architecture() const { return architecture_; }
  bool is_foreign() const { return root_.has_value(); }
  // The folder of this machine that stands for a foreign guest's /; else empty.
  fs::path root() const { return root_ ? root_->folder() : fs::path(); }

  // The file of this machine that has the guest's.
  fs::path source_of(const fs::path& path) const;
  // What the guest has in place of a file of this machine. Fetches its package if need be.
  fs::path counterpart(const fs::path& file);
  // As find_program(). `package` is Debian's for it, if that is known.
  std::optional<fs::path> find_program(const std::string& name, const fs::path& folder,
                                       const std::string& package = "");
  // Why the guest cannot run it, or "".
  std::string obstacle_to(const fs::path& program) const;
  // Of a dynamic ELF file.
  std::vector<fs::path> libraries_of(const fs::path& file);
  // Does nothing for a guest that has this machine's files.
  void install(const std::string& package);

 private:
  bool has(const fs::path& path) const;
  bool provide(const fs::path& file, const Strings& likely_packages);
  fs::path with_own_triplet(const fs::path& file) const;
  std::optional<fs::path> find_library(const std::string& name, const Strings& folders);

  const Architecture& architecture_;
  std::optional<DebianRoot> root_;
};

}  // namespace tracegate
