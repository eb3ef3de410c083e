#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probe/probe.h"
#include "tracefs/definition.h"
#include "tracefs/path.h"
#include "tracefs/trigger.h"

namespace tracegate {

// What a recipe has set up so far. Each entry keeps the text that made it.
class TracingState {
 public:
  struct Enabled {
    std::string event;  // a pattern
    Span span;
  };
  struct Triggered {
    std::string event;
    Trigger trigger;
  };
  struct Buffer {
    std::vector<Enabled> enabled;
    std::vector<Triggered> triggers;
    std::map<std::string, SourcedText> filters;  // by event pattern
    SourcedText tracer;                          // empty for nop
    std::vector<SourcedText> functions;          // of set_ftrace_filter and set_graph_function
    std::vector<SourcedText> commands;           // such as "vfs_read:traceoff"
    bool has_graph_roots = false;
    std::optional<Span> switched_off;
    std::optional<Span> pid_filter;
    std::optional<Span> sized;

    // As an event's trigger, or as a command in set_ftrace_filter.
    bool has_trigger(const std::string& command) const;
  };

  std::vector<Definition> definitions;
  std::map<std::string, Buffer> buffers;

  // Returns a warning if the action undoes or merges with something of the recipe's own.
  std::optional<Remark> apply(const Action& action);

 private:
  std::optional<Remark> define(const Action& action);
};

// Whether the action sets something up that can fire, takes something down, or does neither.
enum class Effect { arms, disarms, neither };
Effect effect_of(const Action& action);

}  // namespace tracegate
