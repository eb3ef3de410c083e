#include "tracefs/kprobe_profile.h"

#include "base/text.h"

namespace tracegate {

// "  my_probe      100      3": its name, hits and misses.
std::map<std::string, std::uint64_t> parse_kprobe_misses(std::string_view profile) {
  std::map<std::string, std::uint64_t> misses;
  for (const std::string& line : split(profile, "\n")) {
    if (const Strings words = split(line); words.size() == 3)
      misses[words[0]] += parse_unsigned(words[2]).value_or(0);
  }
  return misses;
}

}  // namespace tracegate
