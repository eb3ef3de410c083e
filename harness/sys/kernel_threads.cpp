#include "sys/kernel_threads.h"

#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "sys/cpu_time.h"
#include "sys/machine.h"
#include "sys/process_table.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// The parent of all the others.
constexpr pid_t kthreadd = 2;

// The file reads "0.20 0.18 0.12 1/80 11206", where the 1 counts the threads that can run.
bool only_we_run() {
  return contains(try_read_file("/proc/loadavg").value_or(""), " 1/");
}

}  // namespace

bool KernelThreads::are_visible() {
  return in_initial_pid_namespace() && is_running(kthreadd);
}

void KernelThreads::settle() {
  for (const Deadline deadline(1s); !only_we_run(); std::this_thread::sleep_for(500us)) {
    std::vector<pid_t> running = children_of(kthreadd);
    std::erase_if(running,
                  [&](pid_t thread) { return restless_.contains(thread) || state_of(thread) != 'R'; });
    if (running.empty()) return;
    if (deadline.passed()) return restless_.insert(running.begin(), running.end());
  }
}

std::uint64_t KernelThreads::settle_and_read() {
  settle();
  std::uint64_t used = 0;
  for (const pid_t thread : children_of(kthreadd)) {
    std::uint64_t& before = cpu_ns_[thread];
    const std::uint64_t now = process_cpu_ns(thread).value_or(before);
    // A lower reading is that of a new thread with an old one's pid.
    used += now >= before ? now - before : now;
    before = now;
  }
  return used;
}

}  // namespace tracegate
