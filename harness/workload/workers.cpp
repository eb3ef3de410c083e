// Shares a built-in's operations out among threads or processes.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <thread>

#include "base/fd.h"
#include "sys/machine.h"
#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

// Runs a built-in on one CPU, and takes its orders from the main thread as that does from the agent. It ends
// with the main thread's process.
class Worker {
 public:
  Worker(benchmark::State& state, const Builtin& builtin, const Tuning& tuning, int cpu)
      : orders_(make_socket_pair(SOCK_STREAM)), driver_(orders_.theirs.get(), tuning) {
    const auto work = [this, &state, &builtin, cpu] {
      try {
        cpu_set_t only{};
        CPU_SET(cpu, &only);
        checked(sched_setaffinity(0, sizeof only, &only), "cannot pin a worker");
        builtin.benchmark(state, driver_);
      } catch (const std::exception& error) {
        _exit(report_failure(error));
      }
    };
    if (tuning.processes <= 1) {
      std::thread(work).detach();
    } else if (process_ = checked(fork(), "fork"); process_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close(order_fd);
      work();
      _exit(0);
    } else {
      orders_.theirs.close();
    }
    char set_up = 0;
    await(&set_up, 1);
  }

  const Driver& driver() const { return driver_; }
  void give(const Order& order) const {
    if (!send_bytes(orders_.ours.get(), &order, sizeof order)) end_as_it_did();
  }
  void await(void* answer, std::size_t size) const {
    if (!receive_bytes(orders_.ours.get(), answer, size)) end_as_it_did();
  }

 private:
  // A process that failed has printed why.
  [[noreturn]] void end_as_it_did() const {
    int status = 0;
    if (process_ > 0 && waitpid(process_, &status, 0) == process_ && WIFEXITED(status) &&
        WEXITSTATUS(status) != 0)
      _exit(WEXITSTATUS(status));
    throw Error("a worker is gone");
  }

  FdPair orders_;
  Driver driver_;
  pid_t process_ = -1;
};

}  // namespace

void shared_out_benchmark(benchmark::State& state, Driver& driver, const Builtin& builtin) {
  const std::uint64_t count = driver.tuning().workers();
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
        for (const Worker& worker : workers) {
          BlockTimes times;
          worker.await(&times, sizeof times);
          if (driver.tuning().processes > 1) driver.count_cpu_time(times.cpu_ns);
        }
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
