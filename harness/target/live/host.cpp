#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>

#include "base/error.h"
#include "base/units.h"
#include "sys/machine.h"
#include "sys/machine_lock.h"
#include "sys/process.h"
#include "target/live/disturbances.h"
#include "target/reply_reader.h"
#include "target/target.h"
#include "tracefs/undo/guardian.h"
#include "tracefs/undo/leftovers.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// A run may have the host under several labels, and must not wait for itself.
std::shared_ptr<const MachineLock> shared_lock(const Notify& notify) {
  static std::mutex mutex;
  static std::weak_ptr<const MachineLock> held;
  const std::lock_guard guard(mutex);
  std::shared_ptr<const MachineLock> lock = held.lock();
  if (!lock) held = lock = std::make_shared<const MachineLock>(notify);
  return lock;
}

// For `exec`: the user's command neither waits for the machine lock nor has its changes undone.
Launch plain_agent(int link) {
  return {.command = {helper_program("tracegate-agent")},
          .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, link},
          .own_group = false,
          .stop_signal = SIGTERM,
          .grace = 30s};
}

// The process that this starts is the guardian. It leaves our group by itself, and holds the lock until all
// is undone.
Launch guarded_agent(int link, int lifeline, const MachineLock& lock) {
  return {.command = {helper_program("tracegate-agent"), std::string(guardian::option)},
          .fds = {Launch::null_device, Launch::null_device, STDERR_FILENO, link, lifeline, lock.fds()[0],
                  lock.fds()[1]},
          .own_group = false,
          .stop_signal = SIGTERM,
          .grace = guardian::agent_grace + 90s};
}

Reply read_reply(const Fd& link, Process& agent, TimeLimit limit, std::chrono::seconds grace) {
  ReplyReader reader;
  const Deadline deadline = limit ? Deadline(*limit + grace) : Deadline();
  while (!reader.complete()) {
    if (!wait_readable({link.get()}, deadline)) {
      const double seconds = std::chrono::duration<double>(limit.value()).count();
      return reader.end_with(
          fmt::format(fmt::runtime(grace > 0s ? "it hung: nothing answered when its {} s were up"
                                              : "it hung, or needs more than {} s (--timeout)"),
                      format_number(seconds)),
          true);
    }
    const std::string data = read_some(link.get(), "the agent's reply");
    if (data.empty()) return reader.end_with("the agent " + agent.stop().describe(), false);
    reader.feed(data);
  }
  return reader.reply();
}

class Host : public Target {
 public:
  explicit Host(Notify notify) : notify_(std::move(notify)) {}

  Reply ask(const Request& request, const Bundle& /*files*/, TimeLimit limit) const override {
    FdPair link = make_socket_pair(SOCK_STREAM);
    // The agent gets the end that reads.
    const FdPair lifeline = make_pipe();
    Process agent(request.command.empty() ? guarded_agent(link.theirs.get(), lifeline.ours.get(), lock())
                                          : plain_agent(link.theirs.get()));
    link.theirs.close();
    // The agent keeps the time of a workload itself, and tells whether it hangs.
    const bool runs_workload = request.measure || request.trial;
    Request timed = request;
    if (limit && runs_workload) timed.time_limit_ms = limit->count();
    write_all(link.ours.get(), request_to_json(timed), "the request");
    shutdown(link.ours.get(), SHUT_WR);

    Reply reply = read_reply(link.ours, agent, limit, runs_workload ? 30s : 0s);
    if (request.command.empty() && !agent.stop().success()) clear_up_for_guardian(link.ours);
    return reply;
  }

 private:
  // The guardian may itself have been killed. The agent's journal is then free once the agent has ended.
  void clear_up_for_guardian(const Fd& link) const {
    for (const Deadline deadline(guardian::agent_grace); wait_readable({link.get()}, deadline);) {
      if (std::array<char, 4096> unwanted{}; read(link.get(), unwanted.data(), unwanted.size()) <= 0) break;
    }
    Cleanup cleanup;
    recover_dead_runs(Sweep::remove, cleanup);
    for (const std::string& problem : cleanup.problems) notify_("warning: " + problem);
  }

  const MachineLock& lock() const {
    const std::lock_guard guard(mutex_);
    if (!lock_) lock_ = shared_lock(notify_);
    return *lock_;
  }

  Notify notify_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const MachineLock> lock_;
};

}  // namespace

Target::Findings Target::watch() const {
  return [watch = DisturbanceWatch(allowed_cpus().back())] { return watch.found(); };
}

std::unique_ptr<Target> open_host(const Notify& notify) {
  return std::make_unique<Host>(notify);
}

}  // namespace tracegate
