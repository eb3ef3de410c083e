#include "run/jobs.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace tracegate {

void run_jobs(std::size_t count, unsigned jobs, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min<std::size_t>(jobs, count));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, take_work);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace tracegate
