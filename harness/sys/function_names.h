#pragma once

// How profiles name code.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sys/elf_file.h"

namespace tracegate {

// The function in the source that a symbol was compiled from: without a clone's suffix (.isra.0, .cold), a
// BPF program's hash, or the parameters and template arguments of C++.
std::string source_function(std::string_view symbol);
// "read [libc.so.6]"; "[libc.so.6]" if the function is not known; the bare function if there is no place.
std::string place_function(std::string_view function, std::string_view place);

// The functions of one program or library.
class FileFunctions {
 public:
  // Any file will do: one that cannot be read as ELF has no functions.
  explicit FileFunctions(const std::string& path);

  // With its place.
  std::string name_at(std::uint64_t file_offset) const;

 private:
  std::string place_;
  std::vector<ElfSymbol> functions_;  // by offset, one for each
};

// A line of /proc/PID/maps.
struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::string path;  // or a name such as "[vdso]"; may be empty

  bool holds(std::uint64_t address) const { return address >= start && address < end; }
};
std::vector<Mapping> executable_mappings(std::string_view maps);

}  // namespace tracegate
