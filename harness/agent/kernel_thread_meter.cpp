#include "agent/kernel_thread_meter.h"

#include <thread>
#include "agent/ticks.h"

namespace tracegate {
namespace {

// Shares of the workload's own CPU time.
constexpr double negligible_share = 0.02;
constexpr double least_delayed_share = 0.04;

std::chrono::nanoseconds three_ticks() {
  return 3 * tick_period();
}

}  // namespace

double KernelThreadMeter::used_in(std::chrono::nanoseconds idle) {
  std::this_thread::sleep_for(idle);
  return static_cast<double>(threads_.settle_and_read());
}

bool KernelThreadMeter::finds_delayed_work(const Work& work) {
  const double own = work();
  used_in({});
  const double later = used_in(three_ticks());
  return later > least_delayed_share * own && later > 4 * used_in(three_ticks());
}

double KernelThreadMeter::measure(const Work& work, bool work_is_delayed) {
  const std::chrono::nanoseconds wait = work_is_delayed ? three_ticks() : std::chrono::nanoseconds();
  // What the warm-up has put off must be over.
  used_in(wait);
  const auto start = std::chrono::steady_clock::now();
  const double own = work();
  const double used = used_in(wait);
  const std::chrono::nanoseconds length = std::chrono::steady_clock::now() - start;
  // From then on always, or only the readings that are high by chance would be corrected.
  are_busy_ = are_busy_ || used > negligible_share * own;
  return are_busy_ ? used - used_in(length) : used;
}

}  // namespace tracegate
