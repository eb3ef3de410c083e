#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"

namespace tracegate {

// Where a uprobe goes. Offsets are in the file, and so hold wherever it is loaded.
struct UserPlace {
  std::uint64_t offset = 0;
  std::uint64_t semaphore_offset = 0;  // of a USDT marker that has one
};

// A file beside the scenario, a program, or a library in one of the usual places. Throws an InputError unless
// there is such an ELF file.
fs::path find_binary(const std::string& name, const fs::path& folder);
// The same while `program` is measured. If that carries a library of the name, it uses no other.
fs::path binary_to_probe(const std::string& name, const fs::path& program);
// The file of find_binary(), as TracerType::more_files names it: relative if it lies beside the scenario.
std::string binary_to_carry(const std::string& name, const fs::path& folder);

// These throw, with the likeliest name, rather than return nothing.
std::vector<UserPlace> function_places(const fs::path& binary, const std::string& function);
// `wanted` is PROVIDER:NAME.
std::vector<UserPlace> marker_places(const fs::path& binary, const std::string& wanted);

// The file offsets at which a uprobe sees the function called; empty if the file has none of that name.
std::vector<std::uint64_t> function_offsets(const fs::path& binary, const std::string& pattern);

}  // namespace tracegate
