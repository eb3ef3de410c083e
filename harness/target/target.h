#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "model/messages.h"
#include "target/bundle.h"
#include "target/cache.h"
#include "target/kernel_image.h"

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
  virtual Findings watch() const { return watch_this_machine(); }

 private:
  static Findings watch_this_machine();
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
};
// Boots the kernel, unless the cache has its snapshot. Throws if that fails.
std::unique_ptr<Target> open_guest(const GuestOptions& options, const Cache& cache, const Notify& notify);

// What every guest needs: the agent, the workload, a shell and their libraries.
Bundle agent_bundle();

}  // namespace tracegate
