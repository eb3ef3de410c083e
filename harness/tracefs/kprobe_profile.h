#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tracegate {

// The missed hits of each kprobe. The file leaves out their groups, so probes of one name are added up.
std::map<std::string, std::uint64_t> parse_kprobe_misses(std::string_view profile);

}  // namespace tracegate
