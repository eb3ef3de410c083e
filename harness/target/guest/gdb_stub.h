#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/text.h"

namespace tracegate {

// QEMU's end of GDB's remote protocol, as far as we need it. The guest must be paused for every call.
// Addresses are virtual, as the CPU that stopped last sees them.
class GdbStub {
 public:
  // `await` returns when the socket is readable. `on_close` throws.
  GdbStub(Fd socket, std::function<void(int fd)> await, std::function<void()> on_close);

  // From here on, a write to this byte pauses the guest.
  void watch(std::uint64_t address);
  // For a guest that has not stopped since it was restored: chooses a CPU that has this address mapped.
  void choose_cpu(std::uint64_t address, unsigned cpus);

  void read(std::uint64_t address, std::span<char> into);
  void write(std::uint64_t address, std::span<const char> from);

  void resume();
  // QEMU cannot restore a guest that a watchpoint had paused. This makes the pause an ordinary one.
  void make_pause_ordinary();

 private:
  // One answer for each request.
  Strings exchange(const Strings& requests);
  void send_raw(std::string_view bytes);
  std::string next_packet();

  Fd socket_;
  std::function<void(int)> await_;
  std::function<void()> on_close_;
  std::string unread_;
};

}  // namespace tracegate
