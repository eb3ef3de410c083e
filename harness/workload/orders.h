#pragma once

#include <cstddef>
#include <cstdint>

namespace tracegate {

// The agent drives the workload's process over a socket, which is this descriptor there.
inline constexpr int order_fd = 3;
// For a command: its server's output, and its own from the second run on. Each is a file, or /dev/null.
inline constexpr int server_log_fd = 4;
inline constexpr int later_output_fd = 5;
inline constexpr int later_errors_fd = 6;

// The process's exit status if the machine, or its kernel, lacks something. Its last line of output says
// what.
inline constexpr int unsupported_status = 3;
inline constexpr int kernel_lacks_status = 4;

// The process first reports that it has started, and sets itself up on the first order of any kind.
// One with a server answers that order with the server's pid_t, and goes on with its set-up on the next.
struct Order {
  enum class Kind : std::uint64_t {
    set_up,
    set_up_with_libc,  // a built-in stays in this program, where a tracer has hooked it
    run,               // answered with a BlockTimes
    time_each,         // answered with one std::uint64_t of nanoseconds for each repetition
  };
  Kind kind = Kind::set_up;
  std::uint64_t repetitions = 0;
};

struct BlockTimes {
  std::uint64_t cpu_ns = 0;  // of the process, its partners and the children that it waited for
  std::uint64_t elapsed_ns = 0;
};

// These use send and recv, which keeps the harness out of the sight of probes on read and write.
// False if the other end has closed.
bool send_bytes(int fd, const void* data, std::size_t size);
bool receive_bytes(int fd, void* data, std::size_t size);

}  // namespace tracegate
