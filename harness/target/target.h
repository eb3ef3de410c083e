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
};

// From its first request to its end it keeps other runs off this kernel.
std::unique_ptr<Target> open_host(const Notify& notify);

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

// Collects the lines that the agent sends.
class ReplyReader {
 public:
  // Throws if they make no sense, or are too long.
  void feed(std::string_view data);
  bool complete() const { return reply_.outcome.has_value(); }
  const Reply& reply() const { return reply_; }
  // For a reply that was cut short. `died` blames the kernel or the workload, if that was running.
  Reply end_with(const std::string& problem, bool died);

 private:
  void take_part(const std::string& line);

  std::string unread_;
  std::uint64_t attachment_left_ = 0;
  std::uint64_t attached_ = 0;
  Reply reply_;
};

}  // namespace tracegate
