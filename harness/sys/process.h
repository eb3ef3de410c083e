#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "sys/waiting.h"

namespace tracegate {

struct Launch {
  static constexpr int null_device = -1;

  Strings command;                   // the first word is looked up on PATH
  std::vector<int> fds;              // become the child's descriptors 0, 1, 2, ...
  std::string folder;                // empty: ours
  std::optional<Strings> variables;  // unset: ours
  // A group of its own keeps the terminal's Ctrl-C away, and lets us end the child's children with it.
  bool own_group = true;
  // Sent on destruction, and also if the thread that launched it dies. SIGKILL follows after `grace`.
  // With 0 nothing is sent, for a child that ends when its input does.
  int stop_signal = SIGKILL;
  std::chrono::milliseconds grace{0};
  // For a child that can miss the signal: how often it is sent again, while the child has a handler for it.
  std::optional<std::chrono::milliseconds> stop_repeat;
};

struct ExitStatus {
  int raw = 0;

  bool success() const { return raw == 0; }
  // The exit status, or 128 plus the signal.
  int shell_code() const;
  // "exited with status 3" or "was killed by SIGSEGV".
  std::string describe() const;
};

// A child process, which does not outlive this object.
class Process {
 public:
  // Throws a SystemError if the program cannot be started.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { stop(); }

  pid_t pid() const { return pid_; }
  bool ended() const { return peek().has_value(); }
  // Nothing if it still runs at the deadline.
  std::optional<ExitStatus> wait(const Deadline& deadline = {});
  // Sends the stop signal, and waits.
  std::optional<ExitStatus> ask_to_stop(const Deadline& deadline);
  ExitStatus stop();

 private:
  std::optional<ExitStatus> peek() const;
  void send_stop_signal();
  void repeat_stop_signal_if_due();

  pid_t pid_ = -1;
  bool own_group_;
  int stop_signal_;
  std::chrono::milliseconds grace_;
  std::optional<std::chrono::milliseconds> stop_repeat_;
  Deadline next_stop_signal_;
  std::optional<ExitStatus> reaped_;
};

struct Captured {
  ExitStatus status;
  std::string output;
  std::string errors;
};

// Runs a program to its end, with no input. Throws if that takes longer than `limit`.
Captured capture(Launch launch, std::chrono::milliseconds limit);

// Our environment, with `overrides` (NAME=value) in place of the variables of those names.
Strings variables_with(const Strings& overrides);

// As exec takes them: pointers into `words`, then a null pointer.
std::vector<char*> c_strings(const Strings& words);

// The end of a stream that may be endless.
class Tail {
 public:
  void append(std::string_view text);
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace tracegate
