#include "tracefs/path.h"

#include <fmt/format.h>

#include "base/text.h"

namespace tracegate {

TracefsPath TracefsPath::parse(const std::string& file) {
  if (file.starts_with('/')) return {.leaf = file};
  TracefsPath path;
  Strings parts = split(file, "/");
  if (parts.size() >= 2 && parts[0] == "instances") {
    path.buffer = "instances/" + parts[1];
    parts.erase(parts.begin(), parts.begin() + 2);
  }
  if (parts.size() >= 2 && parts.size() <= 4 && parts[0] == "events") {
    path.event = fmt::format("{}/{}", parts.size() > 2 ? parts[1] : "*", parts.size() > 3 ? parts[2] : "*");
    path.leaf = parts.back();
  } else {
    path.leaf = join(parts, "/");
  }
  return path;
}

std::string TracefsPath::file() const {
  Strings parts = split(buffer, "/");
  if (!event.empty()) parts.emplace_back("events");
  for (const std::string& part : split(event, "/")) {
    if (part != "*") parts.push_back(part);
  }
  parts.push_back(leaf);
  return join(parts, "/");
}

bool event_matches(const std::string& event, const std::string& pattern) {
  if (contains(pattern, "/")) return matches_glob(event, pattern);
  return matches_glob(event, pattern + "/*") || matches_glob(event, "*/" + pattern) || event == pattern;
}

}  // namespace tracegate
