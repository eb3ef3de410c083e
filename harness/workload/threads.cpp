// Workloads of more than one thread.

#include <linux/futex.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <list>
#include <thread>

#include "base/fd.h"
#include "sys/machine.h"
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

// A thread that runs a built-in on one CPU, and takes its orders from the main thread as that does from the
// agent.
class Worker {
 public:
  Worker(benchmark::State& state, const Builtin& builtin, const Tuning& tuning, int cpu)
      : orders_(make_socket_pair(SOCK_STREAM)), driver_(orders_.theirs.get(), tuning) {
    // It ends with the process.
    std::thread([this, &state, &builtin, cpu] {
      try {
        cpu_set_t only{};
        CPU_SET(cpu, &only);
        checked(sched_setaffinity(0, sizeof only, &only), "cannot pin a thread");
        builtin.benchmark(state, driver_);
      } catch (const std::exception& error) {
        _exit(report_failure(error));
      }
    }).detach();
    char set_up = 0;
    await(&set_up, 1);
  }

  const Driver& driver() const { return driver_; }
  void give(const Order& order) const {
    must(send_bytes(orders_.ours.get(), &order, sizeof order), "a thread is gone");
  }
  void await(void* answer, std::size_t size) const {
    must(receive_bytes(orders_.ours.get(), answer, size), "a thread is gone");
  }

 private:
  FdPair orders_;
  Driver driver_;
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

void threaded_benchmark(benchmark::State& state, Driver& driver, const Builtin& builtin) {
  const std::uint64_t count = driver.tuning().threads;
  const std::vector<int> cpus = allowed_cpus();
  std::list<Worker> workers;
  for (std::size_t i = 0; i < count; ++i) {
    driver.count_partners_of(
        workers.emplace_back(state, builtin, driver.tuning(), cpus[i % cpus.size()]).driver());
  }
  // Calls `step` with each worker and its share.
  const auto share_out = [&](std::uint64_t repetitions, const auto& step) {
    std::uint64_t index = 0;
    for (const Worker& worker : workers) step(worker, (repetitions + index++) / count);
  };
  const auto give_all = [&](Order::Kind kind, std::uint64_t repetitions) {
    share_out(repetitions, [&](const Worker& worker, std::uint64_t share) { worker.give({kind, share}); });
  };
  driver.repeat_blocks(
      [&](std::uint64_t repetitions) {
        give_all(Order::Kind::run, repetitions);
        BlockTimes times;
        for (const Worker& worker : workers) worker.await(&times, sizeof times);
      },
      [&](std::uint64_t repetitions) {
        give_all(Order::Kind::time_each, repetitions);
        std::vector<std::uint64_t> durations(repetitions);
        std::uint64_t* next = durations.data();
        share_out(repetitions, [&](const Worker& worker, std::uint64_t share) {
          worker.await(next, share * sizeof *next);
          next += share;
        });
        return durations;
      });
  // The workers still use what a return would destroy.
  _exit(0);
}

}  // namespace tracegate
