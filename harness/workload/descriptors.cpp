// Workloads that wait for one of many descriptors.

#include "workload/descriptors.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>

#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {

std::vector<Fd> open_eventfds(std::int64_t count) {
  // Threads share one table, and each opens its own.
  constexpr rlim_t most_threads = BarePlan::most_workers;
  const rlim_t enough = std::min<rlim_t>(most_threads * (count + 16), 1 << 20);
  rlimit limit{};
  if (count > 1 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < enough) {
    const rlimit raised{enough, std::max(enough, limit.rlim_max)};
    const rlimit allowed{limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) != 0) setrlimit(RLIMIT_NOFILE, &allowed);
  }
  std::vector<Fd> all;
  for (; count > 0; --count) {
    if (!all.emplace_back(eventfd(0, EFD_CLOEXEC)) && errno == EMFILE)
      throw Unsupported("'descriptors' is more than this process may open; raise `ulimit -Hn`");
    must(static_cast<bool>(all.back()), "eventfd");
  }
  return all;
}

// In these two only the last descriptor is ready, and stays so.
void select_benchmark(benchmark::State& state, Driver& driver) {
  const std::vector<Fd> watched = open_eventfds(driver.tuning().descriptors);
  checked(eventfd_write(watched.back().get(), 1), "eventfd");
  const int end = std::ranges::max_element(watched, {}, &Fd::get)->get() + 1;
  // An fd_set holds only 1,024.
  constexpr int bits = 8 * sizeof(unsigned long);
  std::vector<unsigned long> wanted(end / bits + 1);
  for (const Fd& fd : watched) wanted[fd.get() / bits] |= 1UL << fd.get() % bits;
  std::vector<unsigned long> ready = wanted;
  driver.repeat(state, [&] {
    std::ranges::copy(wanted, ready.begin());
    timeval no_wait{};
    must(select(end, reinterpret_cast<fd_set*>(ready.data()), nullptr, nullptr, &no_wait) == 1, "select");
  });
}

void poll_benchmark(benchmark::State& state, Driver& driver) {
  const std::vector<Fd> watched = open_eventfds(driver.tuning().descriptors);
  checked(eventfd_write(watched.back().get(), 1), "eventfd");
  std::vector<pollfd> wanted;
  wanted.reserve(watched.size());
  for (const Fd& fd : watched) wanted.push_back({fd.get(), POLLIN, 0});
  driver.repeat(state,
                [fds = wanted.data(), count = wanted.size()] { must(poll(fds, count, 0) == 1, "poll"); });
}

void epoll_benchmark(benchmark::State& state, Driver& driver) {
  const std::vector<Fd> watched = open_eventfds(driver.tuning().descriptors);
  const Fd poller(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create"));
  epoll_event event{.events = EPOLLIN};
  for (const Fd& fd : watched) checked(epoll_ctl(poller.get(), EPOLL_CTL_ADD, fd.get(), &event), "epoll_ctl");
  eventfd_t value = 0;
  driver.repeat(state, [fd = watched.back().get(), epoll_fd = poller.get(), &event, &value] {
    must(eventfd_write(fd, 1) == 0 && epoll_wait(epoll_fd, &event, 1, -1) == 1 &&
             eventfd_read(fd, &value) == 0,
         "epoll");
  });
}

}  // namespace tracegate
