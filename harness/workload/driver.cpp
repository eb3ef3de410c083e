#include "workload/driver.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>

namespace tracegate {

void Driver::count_partner(pid_t partner) {
  errno = clock_getcpuclockid(partner, &partner_clock_.emplace());
  must(errno == 0, "clock_getcpuclockid");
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
  return durations[durations.size() / 2];
}

std::optional<Order> Driver::first_order() {
  const char set_up = 1;
  return send_bytes(order_fd, &set_up, 1) ? next_order() : std::nullopt;
}

std::optional<Order> Driver::next_order() {
  Order order;
  if (!receive_bytes(order_fd, &order, sizeof order)) return std::nullopt;
  return order;
}

void Driver::answer_durations(std::vector<std::uint64_t>& durations, std::uint64_t clock_cost) {
  for (std::uint64_t& duration : durations) duration -= std::min(duration, clock_cost);
  send_bytes(order_fd, durations.data(), durations.size() * sizeof(std::uint64_t));
}

BlockTimes Driver::times() const {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  std::uint64_t cpu_ns = now(CLOCK_PROCESS_CPUTIME_ID) + (partner_clock_ ? now(*partner_clock_) : 0);
  for (const timeval& time : {children.ru_utime, children.ru_stime}) {
    cpu_ns += time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_usec * std::uint64_t{1000};
  }
  return {cpu_ns, now()};
}

void Driver::answer_since(const BlockTimes& start) const {
  const BlockTimes end = times();
  const BlockTimes spent{end.cpu_ns - start.cpu_ns, end.elapsed_ns - start.elapsed_ns};
  send_bytes(order_fd, &spent, sizeof spent);
}

void throw_failed(const char* action) {
  throw SystemError(action);
}

}  // namespace tracegate
