#pragma once

// What the tracers that use the events of tracefs share.

#include <unordered_map>

#include "tracer/ftrace/trace_buffer.h"

namespace tracegate {

// Records events in an instance of its own, and counts them.
class EventRecorder {
 public:
  // `events` are "system/name". The instance goes before whatever `undo` holds by now, such as their probes.
  EventRecorder(const Tracefs& top, const Strings& events, const Attachment& attachment, Undo& undo);

  void start() const { buffer_.start(); }
  Observation stop();
  // Of each event, between the last start() and stop().
  const std::vector<std::uint64_t>& counts() const { return counts_; }

 private:
  TraceBuffer buffer_;
  std::unordered_map<std::uint64_t, std::size_t> index_by_id_;
  std::vector<std::uint64_t> counts_;
};

// "SYSTEM:EVENT" with globs, as "system/name", each once. One that matches nothing throws.
Strings find_events(const Tracefs& top, const Strings& patterns);
bool is_event_pattern(std::string_view text, bool allow_globs);
std::optional<SettingProblem> check_event_list(const Settings& settings, const char* key);

// Of `arguments` and `filter`, each of which has to stay within its line.
std::optional<SettingProblem> check_fetch_keys(const Settings& settings);

struct Kprobe {
  std::string kind;  // "p", "r" or "rMAXACTIVE"
  std::string group;
  std::string name;   // unique even without the group, which kprobe_profile leaves out
  std::string place;  // [MODULE:]FUNCTION[+OFFSET]
  Strings arguments;
};

std::string return_probe_kind(std::optional<std::int64_t> maxactive);
// A place without its module and offset; empty if it is no place.
std::string function_at_place(std::string_view place);
void add_kprobe(const Tracefs& top, const Kprobe& probe, KernelSymbols& symbols, Undo& undo);
// The most hits that any of them has missed: a call that is missed at its entry is missed at its return too.
std::uint64_t missed_kprobes(const Tracefs& top, const Strings& names);

}  // namespace tracegate
