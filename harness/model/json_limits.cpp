#include "model/json_limits.h"

#include <vector>

#include "base/error.h"

namespace tracegate::json {

void check_limits(std::string_view text) {
  constexpr std::size_t most_depth = 64;
  constexpr std::size_t most_members = 100'000;
  std::vector<std::size_t> members;  // of each object or array that is open
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      if (c == '\\') ++at;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      members.push_back(0);
      if (members.size() > most_depth) throw Error("it is nested deeper than the limit of 64 levels");
    } else if (members.empty()) {
      continue;
    } else if (c == '}' || c == ']') {
      members.pop_back();
    } else if (c == ':' && ++members.back() > most_members) {
      throw Error("an object has more members than the limit of 100,000");
    }
  }
}

}  // namespace tracegate::json
