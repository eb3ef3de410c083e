#include "agent/run_limits.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/run_token.h"
#include "sys/cpu_time.h"
#include "sys/process_table.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

std::function<std::string()> shown_output;

// The threads of all the agent's descendants.
std::vector<pid_t> watched_threads() {
  std::vector<pid_t> threads;
  for (const pid_t child : children_of(getpid()))
    std::ranges::copy(process_tree(child), std::back_inserter(threads));
  return threads;
}

std::uint64_t cpu_ns_of(const std::vector<pid_t>& threads) {
  std::uint64_t total = 0;
  for (const pid_t thread : threads) total += process_cpu_ns(thread).value_or(0);
  return total;
}

bool comes_true_within(std::chrono::milliseconds patience, const std::function<bool()>& holds) {
  for (const Deadline deadline(patience); !holds(); std::this_thread::sleep_for(10ms)) {
    if (deadline.passed()) return false;
  }
  return true;
}

// A thread stops on its way back to user space, which one that spins in the kernel never takes.
bool spins_in_kernel(pid_t thread, std::chrono::milliseconds patience) {
  kill(thread, SIGSTOP);
  const bool has_left = comes_true_within(patience, [&] { return state_of(thread) != 'R'; });
  kill(thread, SIGCONT);
  return !has_left;
}

std::string with_kernel_stack(const std::string& finding, pid_t thread) {
  return std::string(
      trim(fmt::format("{} {}\n{}", describe_process(thread), finding, read_about(thread, "stack"))));
}

// How the workload hangs, or nothing if it is only slow. Where the clock counts instructions, a busy guest's
// second takes many of the host's, and an idle guest's takes none.
std::optional<std::string> find_hang(bool counts_instructions) {
  const std::vector<pid_t> threads = watched_threads();
  const auto first_in = [&](char state) {
    const auto found = std::ranges::find(threads, state, state_of);
    return found == threads.end() ? std::nullopt : std::optional(*found);
  };
  if (const auto running = first_in('R')) {
    if (!spins_in_kernel(*running, counts_instructions ? 200ms : 3s)) return std::nullopt;
    return with_kernel_stack("does not come back from the kernel", *running);
  }
  const std::uint64_t before = cpu_ns_of(threads);
  if (threads.empty() ||
      comes_true_within(counts_instructions ? 60s : 3s, [&] { return cpu_ns_of(threads) != before; })) {
    return std::nullopt;
  }
  if (const auto blocked = first_in('D')) return with_kernel_stack("is blocked in the kernel", *blocked);
  // On real time it may be waiting for a timer that is merely far off.
  const auto only_sleeps = [](pid_t thread) { return contains(read_about(thread, "wchan"), "nanosleep"); };
  if (!counts_instructions || std::ranges::any_of(threads, only_sleeps)) return std::nullopt;
  return with_kernel_stack("and all other processes wait, and nothing wakes them", threads.back());
}

Reply overtime_reply(bool counts_instructions, const IsAnswered& is_answered) {
  std::optional<std::string> hang = find_hang(counts_instructions);
  // A workload that has answered meanwhile is only waiting for its next order.
  if (is_answered()) hang.reset();
  Reply reply{
      .outcome = hang ? Outcome::crashed : Outcome::error,
      .problem = hang ? "the workload hung: " + *hang
                      : "the workload was still at work, or asleep, when its time was up; raise --timeout"};
  if (const std::string lines = shown_output ? last_lines(shown_output(), 12) : ""; !lines.empty())
    reply.problem += "\nits last output:\n" + lines;
  return reply;
}

// A guest's clock is not the host's, so at the limit the host writes a line to its console.
Fd open_alarm(const Request& request, bool in_guest) {
  if (in_guest)
    return Fd(open(("/dev/" + native_architecture().machine.console).c_str(),
                   O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!request.time_limit_ms) return {};
  Fd timer(checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot make a timer"));
  const itimerspec due{
      .it_value = {*request.time_limit_ms / 1000, *request.time_limit_ms % 1000 * 1'000'000}};
  checked(timerfd_settime(timer.get(), 0, &due, nullptr), "cannot set a timer");
  return timer;
}

}  // namespace

void watch_for_overtime(const Request& request, bool in_guest, std::function<void(Reply)> conclude) {
  static Fd alarm;
  alarm = open_alarm(request, in_guest);
  const bool counts_instructions = request.measure ? request.measure->clock == Clock::instructions
                                                   : request.trial.value().counts_instructions;
  interrupt_waits_on(alarm.get(),
                     [counts_instructions, conclude = std::move(conclude)](const IsAnswered& is_answered) {
                       conclude(overtime_reply(counts_instructions, is_answered));
                     });
}

ShownOnOvertime::ShownOnOvertime(std::function<std::string()> output) {
  shown_output = std::move(output);
}

ShownOnOvertime::~ShownOnOvertime() {
  shown_output = nullptr;
}

Deadline next_flood_check() {
  static const bool is_live = std::getenv(run_variable) != nullptr;
  return is_live ? Deadline(std::chrono::milliseconds(100)) : Deadline();
}

void check_for_flood(const std::vector<int>& files) {
  constexpr off_t limit = off_t{256} << 20;
  for (const int file : files) {
    if (struct stat info{}; file >= 0 && fstat(file, &info) == 0 && info.st_size > limit)
      throw Error("a program has printed more than the limit of 256 MiB; send its output to /dev/null");
  }
}

}  // namespace tracegate
