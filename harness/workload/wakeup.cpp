#include <sched.h>
#include <sys/prctl.h>

#include <ctime>

#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

constexpr std::int64_t second = 1'000'000'000;

std::int64_t monotonic_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

void take_priority(std::int64_t priority) {
  const sched_param parameter{.sched_priority = static_cast<int>(priority)};
  if (sched_setscheduler(0, SCHED_FIFO, &parameter) == 0) return;
  throw Unsupported("'priority' needs CAP_SYS_NICE, or a high enough `ulimit -r`: " + errno_text(errno));
}

}  // namespace

// As in cyclictest, the latency is by how much the thread runs later than its timer was set for.
void wakeup_benchmark(benchmark::State& state, Driver& driver) {
  // By default the kernel may fire a timer 50 us late on purpose.
  prctl(PR_SET_TIMERSLACK, 1);
  if (driver.tuning().priority > 0) take_priority(driver.tuning().priority);
  driver.repeat(state, [interval = driver.tuning().interval_ns] {
    const std::int64_t due = monotonic_ns() + interval;
    const timespec time{due / second, due % second};
    errno = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
    must(errno == 0, "clock_nanosleep");
    return static_cast<std::uint64_t>(monotonic_ns() - due);
  });
}

}  // namespace tracegate
