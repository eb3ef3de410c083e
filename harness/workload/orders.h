#pragma once

#include <cstddef>
#include <cstdint>

namespace tracegate {

// The agent drives the workload's process over a socket, which is this descriptor there.
inline constexpr int order_fd = 3;

// The process first reports that it has started, and sets itself up on the first order of any kind.
struct Order {
  enum class Kind : std::uint64_t {
    set_up,
    run,        // answered with a BlockTimes
    time_each,  // answered with one std::uint64_t of nanoseconds for each repetition
  };
  Kind kind = Kind::set_up;
  std::uint64_t repetitions = 0;
};

struct BlockTimes {
  std::uint64_t cpu_ns = 0;  // of the process, its partner and the children that it waited for
  std::uint64_t elapsed_ns = 0;
};

// These use send and recv, which keeps the harness out of the sight of probes on read and write.
// False if the other end has closed.
bool send_bytes(int fd, const void* data, std::size_t size);
bool receive_bytes(int fd, void* data, std::size_t size);

}  // namespace tracegate
