#include "sys/waiting.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <utility>

#include "base/error.h"

namespace tracegate {
namespace {

// A signal handler has no other way out than globals.
std::atomic<int> received_signal = 0;
int interrupt_fd = -1;

int watched_fd = -1;
std::function<void(const IsAnswered&)> on_watched_fd;

void on_interrupt(int signal) {
  const int saved = errno;
  received_signal = signal;
  eventfd_write(interrupt_fd, 1);
  errno = saved;
}

}  // namespace

void catch_interrupts() {
  interrupt_fd = checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd");
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    const bool under_nohup = signal == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signal, &action, nullptr);
  }
  // A closed pipe and a limit on file size become errors of the write.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

int interrupt_signal() {
  return received_signal;
}

void interrupt_waits_on(int fd, std::function<void(const IsAnswered&)> act) {
  watched_fd = fd;
  on_watched_fd = std::move(act);
}

int Deadline::milliseconds_left() const {
  if (!end_) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*end_ - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 1 << 30));
}

std::optional<int> wait_readable(const std::vector<int>& fds, const Deadline& deadline) {
  std::vector<pollfd> polled{{interrupt_fd, POLLIN, 0}, {watched_fd, POLLIN, 0}};
  for (const int fd : fds) polled.push_back({fd, POLLIN, 0});
  // The deadline comes first, or a peer that never stops writing could outlast it.
  while (!deadline.passed()) {
    if (poll(polled.data(), polled.size(), deadline.milliseconds_left()) < 0 && errno != EINTR) {
      throw SystemError("poll");
    }
    if (received_signal != 0) throw Interrupted();
    if (polled[1].revents != 0) {
      watched_fd = -1;
      on_watched_fd([&] { return poll(polled.data() + 2, fds.size(), 0) > 0; });
      throw Interrupted();
    }
    for (const pollfd& entry : polled) {
      if (entry.revents != 0) return entry.fd;
    }
  }
  return std::nullopt;
}

}  // namespace tracegate
