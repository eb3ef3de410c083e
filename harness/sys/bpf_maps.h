#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sys/btf.h"

namespace tracegate {

// Where the kernel keeps a map.
struct PlacedMap {
  std::string name;
  std::uint64_t address = 0;  // of its struct bpf_map
  std::uint64_t memory = 0;   // all that it takes, in bytes
  // These are for a plain array.
  std::uint64_t first_value = 0;
  std::uint64_t value_size = 0;  // with its padding
  std::optional<Btf> types;
  std::uint32_t value_type = 0;
};

// All that are loaded, if this process may run programs that reveal pointers.
std::vector<PlacedMap> placed_bpf_maps();

}  // namespace tracegate
