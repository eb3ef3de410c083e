#pragma once

// Where a request runs: in a guest, on this machine, or over ssh.
//
// Figures compare only if all kernels are measured by the same code. So a target does no measuring: it takes
// a request and its files to the agent, and brings the reply back. The kernel there may crash or hang, and a
// guest's may be anyone's build, so every wait has a limit and every reply is checked.

#include <chrono>
#include <memory>
#include <optional>

#include "cache/cache.h"
#include "kernel/image.h"
#include "model/messages.h"
#include "target/bundle.h"

namespace tracegate {

using TimeLimit = std::optional<std::chrono::milliseconds>;

// A kernel that the agent can be taken to.
class Target {
 public:
  virtual ~Target() = default;

  // The reply always has an outcome: a panic, a hang or a lost agent becomes one. A command's output goes to
  // ours. Guests can be asked from several threads at once. `files` comes from agent_bundle().
  virtual Reply ask(const Request& request, const Bundle& files, TimeLimit limit) const = 0;

  // Starts to look for what spoils wall time, where the kernel runs. The function tells what was found.
  using Findings = std::function<std::vector<Disturbance>()>;
  virtual Findings watch() const;
};

// From its first request to its end it keeps other runs off this kernel.
std::unique_ptr<Target> open_host(const Notify& notify);

// Connects to `destination`, as ssh takes it. Throws if that fails.
std::unique_ptr<Target> open_remote(const std::string& destination, const Notify& notify);

struct GuestOptions {
  KernelImage image;
  std::string label;
  std::string parameters;
  Clock clock = Clock::instructions;
  std::chrono::milliseconds boot_limit{};
  std::string cpu_properties;  // see GuestCpu
};
// Boots the kernel, unless the cache has its snapshot. Throws if that fails.
std::unique_ptr<Target> open_guest(const GuestOptions& options, const Cache& cache, const Notify& notify);

}  // namespace tracegate
