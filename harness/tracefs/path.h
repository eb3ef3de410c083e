#pragma once

#include <string>

namespace tracegate {

// A file of tracefs, taken apart: "instances/x/events/sched/sched_switch/filter".
struct TracefsPath {
  std::string buffer;  // "instances/x", or "" for the top level
  std::string event;   // "sched/sched_switch"; "sched/*" or "*/*" for a folder of events; else empty
  std::string leaf;    // "filter"

  static TracefsPath parse(const std::string& file);
  std::string file() const;
};

// Whether "system/name" is meant by a pattern such as "sched/*", or by a bare word of set_event.
bool event_matches(const std::string& event, const std::string& pattern);

}  // namespace tracegate
