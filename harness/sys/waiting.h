#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

namespace tracegate {

// SIGINT, SIGTERM or SIGHUP arrived. Not an Error, so that it unwinds past the handlers of those.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

// From here on those signals make every wait_readable throw, so that destructors get to undo their changes.
void catch_interrupts();
// The signal that arrived, or 0.
int interrupt_signal();

// Whether what the interrupted wait was for has come by now.
using IsAnswered = std::function<bool()>;

// From here on wait_readable also watches `fd`. The first time that it can be read, `act` is called and the
// wait throws Interrupted. For a program that waits in one thread only.
void interrupt_waits_on(int fd, std::function<void(const IsAnswered&)> act);

class Deadline {
 public:
  Deadline() = default;  // never
  explicit Deadline(std::chrono::milliseconds from_now) : end_(std::chrono::steady_clock::now() + from_now) {}

  bool passed() const { return end_ && std::chrono::steady_clock::now() >= *end_; }
  // As poll() takes it.
  int milliseconds_left() const;

 private:
  std::optional<std::chrono::steady_clock::time_point> end_;
};

// The first of `fds` that can be read or has closed; nothing once the deadline has passed.
// Negative descriptors are ignored.
std::optional<int> wait_readable(const std::vector<int>& fds, const Deadline& deadline = {});

}  // namespace tracegate
