#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace tracegate {

// QEMU's control protocol, as far as we need it.
class Qmp {
 public:
  // `await` returns when the socket is readable. `on_close` throws.
  Qmp(Fd socket, std::function<void(int fd)> await, std::function<void()> on_close);

  // Returns QEMU's version.
  std::string greet();
  void resume();
  // Calls `start`, which lets the guest run, and waits until it pauses again.
  void await_stop(const std::function<void()>& start);
  bool is_at_watchpoint();
  std::uint64_t executed_instructions();

  // These return when the migration is complete.
  void save_to(const Fd& file);
  void load_from(const Fd& file);

 private:
  // The JSON of what the command returned.
  std::string execute(std::string_view command, std::string_view arguments = "{}", int passed_fd = -1);
  // The JSON of a command's return, or nothing if the next message was an event.
  std::optional<std::string> receive();
  std::string next_line();
  void migrate(std::string_view command, const Fd& file, int access);

  Fd socket_;
  std::function<void(int)> await_;
  std::function<void()> on_close_;
  std::string unread_;
  bool has_file_uris_ = false;
  bool stopped_ = false;
  std::string migration_status_;
};

}  // namespace tracegate
