#include "workload/driver.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <span>

namespace tracegate {

void Driver::count_partner(pid_t partner) {
  errno = clock_getcpuclockid(partner, &partner_clocks_.emplace_back());
  must(errno == 0, "clock_getcpuclockid");
}

void Driver::count_partners_of(const Driver& other) {
  partner_clocks_.insert(partner_clocks_.end(), other.partner_clocks_.begin(), other.partner_clocks_.end());
}

void Driver::repeat_blocks(const std::function<void(std::uint64_t)>& run_block,
                           const std::function<std::vector<std::uint64_t>(std::uint64_t)>& time_block) {
  serve([&](const Order& order) {
    if (order.kind == Order::Kind::run) {
      const BlockTimes start = times();
      run_block(order.repetitions);
      answer_since(start);
    } else {
      std::vector<std::uint64_t> durations = time_block(order.repetitions);
      answer_durations(durations, 0);
    }
  });
}

std::uint64_t Driver::now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

std::uint64_t Driver::cost_of_timing() {
  std::array<std::uint64_t, 101> durations{};
  for (std::uint64_t& duration : durations) {
    const std::uint64_t start = now();
    duration = now() - start;
  }
  std::sort(durations.begin(), durations.end());
  // Not the median: a clock may move in steps of 10 ns, which is 5% of a system call.
  const auto middle = std::span(durations).subspan(10, 81);
  return (std::accumulate(middle.begin(), middle.end(), std::uint64_t{0}) + middle.size() / 2) /
         middle.size();
}

void Driver::serve(const std::function<void(const Order&)>& obey) const {
  const char set_up = 1;
  if (!send_bytes(orders_.value(), &set_up, 1)) return;
  for (Order order; receive_bytes(*orders_, &order, sizeof order);) obey(order);
}

void Driver::answer_durations(std::vector<std::uint64_t>& durations, std::uint64_t clock_cost) const {
  for (std::uint64_t& duration : durations) duration -= std::min(duration, clock_cost);
  send_bytes(orders_.value(), durations.data(), durations.size() * sizeof(std::uint64_t));
}

BlockTimes Driver::times() const {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  std::uint64_t cpu_ns = now(CLOCK_PROCESS_CPUTIME_ID) + others_cpu_ns_;
  for (const clockid_t partner : partner_clocks_) cpu_ns += now(partner);
  for (const timeval& time : {children.ru_utime, children.ru_stime}) {
    cpu_ns += time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_usec * std::uint64_t{1000};
  }
  return {cpu_ns, now()};
}

void Driver::answer_since(const BlockTimes& start) const {
  const BlockTimes end = times();
  const BlockTimes spent{end.cpu_ns - start.cpu_ns, end.elapsed_ns - start.elapsed_ns};
  send_bytes(orders_.value(), &spent, sizeof spent);
}

int report_failure(const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  if (dynamic_cast<const KernelLacks*>(&error) != nullptr) return kernel_lacks_status;
  return dynamic_cast<const Unsupported*>(&error) != nullptr ? unsupported_status : 1;
}

void throw_failed(const char* action) {
  throw SystemError(action);
}

}  // namespace tracegate
