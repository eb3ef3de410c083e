#include "sys/cpu_time.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>

#include "base/error.h"
#include "base/text.h"
#include "sys/process_table.h"

namespace tracegate {
namespace {

constexpr std::uint64_t second_ns = 1'000'000'000;

}  // namespace

std::optional<std::uint64_t> process_cpu_ns(pid_t pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * second_ns + time.tv_nsec;
}

ReapedCpuTime reaped_cpu_time(pid_t pid) {
  const Strings fields = stat_fields(pid);
  const auto field = [&](std::size_t number) {
    return number - 3 < fields.size() ? parse_unsigned(fields[number - 3]).value_or(0) : 0;
  };
  const std::uint64_t tick_ns = second_ns / sysconf(_SC_CLK_TCK);
  const std::uint64_t least = (field(16) + field(17)) * tick_ns;
  const bool has_reaped = field(11) > 0;  // every child takes a page fault
  return {least, has_reaped ? least + 2 * tick_ns : least};
}

std::uint64_t ended_child_cpu_ns(pid_t child) {
  siginfo_t info{};
  rusage usage{};
  // libc's waitid lacks the last argument.
  checked(syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT, &usage),
          "cannot read a child's CPU time");
  std::uint64_t total = 0;
  for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
    total += time.tv_sec * second_ns + time.tv_usec * std::uint64_t{1000};
  }
  return total;
}

}  // namespace tracegate
