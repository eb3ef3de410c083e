#pragma once

#include <functional>

#include "agent/host_link.h"
#include "agent/ticks.h"

namespace tracegate {

// Counts all that a guest executes for some piece of work.
class InstructionMeter {
 public:
  // Nothing may be tracing yet. From here on the agent outranks every ordinary process, so that it always
  // runs at the same points between their steps, and costs each round the same.
  explicit InstructionMeter(HostLink& link, std::optional<std::uint64_t> timer_handler = {});

  // Has the host start the QEMU plugin, unless that is done. All that runs before this is spared its cost.
  void start_plugin();

  // `yield` lets another process run for a moment, and is not counted. `then` comes before the idle time,
  // and shares its account.
  RoundAccounts measure(const std::function<void()>& yield, const std::function<void()>& work,
                        const std::function<void()>& then = nullptr);

 private:
  HostLink& link_;
  std::optional<std::uint64_t> timer_handler_;  // see Reply
  WindowMarks marks_;
  Ticks ticks_;
  bool has_started_plugin_ = false;
};

}  // namespace tracegate
