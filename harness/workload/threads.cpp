// A workload of two threads.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

// Whose turn it is. Each side makes both system calls in each turn, so their number does not depend on who
// preempts whom.
class Turn {
 public:
  enum class Side : std::uint32_t { caller, partner, nobody };

  void pass_to(Side side) {
    side_ = side;
    syscall(SYS_futex, &side_, FUTEX_WAKE_PRIVATE, 1);
  }

  Side wait_while(Side side) {
    Side now = side;
    while (now == side) {
      syscall(SYS_futex, &side_, FUTEX_WAIT_PRIVATE, side, nullptr);
      now = side_;
    }
    return now;
  }

 private:
  std::atomic<Side> side_ = Side::caller;
};

}  // namespace

void futex_benchmark(benchmark::State& state, Driver& driver) {
  using enum Turn::Side;
  Turn turn;
  std::thread other([&] {
    while (turn.wait_while(caller) == partner) turn.pass_to(caller);
  });
  driver.repeat(state, [&] {
    turn.pass_to(partner);
    turn.wait_while(partner);
  });
  turn.pass_to(nobody);
  other.join();
}

}  // namespace tracegate
