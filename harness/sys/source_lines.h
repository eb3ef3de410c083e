#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/fd.h"

struct Dwarf;

namespace tracegate {

// The DWARF of a vmlinux.
class SourceLines {
 public:
  explicit SourceLines(const std::string& vmlinux);

  // "fs/file.c:512", followed by the functions that are inlined there: "fs/file.c:512, in find_next_fd
  // (fs/file.c:480)". Empty if it is not known.
  std::string at(std::uint64_t address) const;

 private:
  Fd file_;
  std::shared_ptr<Dwarf> dwarf_;
};

}  // namespace tracegate
