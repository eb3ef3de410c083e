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

bool KernelThreadMeter::shows_prompt_work(const Work& work) {
  used_in({});
  const double own = work();
  return used_in({}) > negligible_share * own;
}

bool KernelThreadMeter::shows_delayed_work(const Work& work) {
  const double own = work();
  used_in({});
  const double later = used_in(three_ticks());
  return later > least_delayed_share * own && later > 4 * used_in(three_ticks());
}

// Others' work comes in bursts, which seldom fall on several tries in a row.
KernelWork KernelThreadMeter::seek(const Work& work) {
  if (shows_delayed_work(work) && shows_delayed_work(work)) return KernelWork::delayed;
  return shows_prompt_work(work) && shows_prompt_work(work) && shows_prompt_work(work) ? KernelWork::prompt
                                                                                       : KernelWork::none;
}

double KernelThreadMeter::measure(const Work& work, KernelWork found) {
  if (found == KernelWork::none) {
    work();
    return 0;
  }
  const std::chrono::nanoseconds wait =
      found == KernelWork::delayed ? three_ticks() : std::chrono::nanoseconds();
  // What the warm-up has put off must be over.
  used_in(wait);
  const auto start = std::chrono::steady_clock::now();
  work();
  const double used = used_in(wait);
  return used - used_in(std::chrono::steady_clock::now() - start);
}

}  // namespace tracegate
