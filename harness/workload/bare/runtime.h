#pragma once

// What tracegate-bare has in place of a library. It takes the agent's orders as a Driver does.

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <ctime>

#include "arch/native.h"
#include "workload/orders.h"

// NOLINTBEGIN(performance-no-int-to-ptr): there is no library
namespace tracegate::bare {

using native::call;
using native::page_size;
using Word = std::uint64_t;

inline Word word(const volatile void* pointer) {
  return reinterpret_cast<Word>(pointer);
}

// The agent takes the last line for the cause.
[[noreturn, gnu::cold]] inline void fail(const char* action, std::int64_t result) {
  const auto print = [](const char* text) {
    for (; *text != '\0'; ++text) call(SYS_write, 2, word(text), 1);
  };
  print(action);
  print(": error number ");
  for (std::int64_t place = 100; place > 0; place /= 10) {
    const char digit = static_cast<char>('0' + -result / place % 10);
    if (-result >= place) call(SYS_write, 2, word(&digit), 1);
  }
  print("\n");
  for (;;) call(SYS_exit_group, 1);
}

[[gnu::always_inline]] inline Word must(std::int64_t result, const char* action) {
  if (result < 0) [[unlikely]] {
    fail(action, result);
  }
  return result;
}

[[gnu::always_inline]] inline Word map_memory(Word size) {
  return must(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1), "mmap");
}

// The agent ends the process by closing its end.
inline void transfer(std::int64_t number, Word fd, const void* data, Word size, Word flags) {
  for (Word done = 0; done < size;) {
    const std::int64_t part = call(number, fd, word(data) + done, size - done, flags);
    if (part <= 0) call(SYS_exit_group, 0);
    done += part;
  }
}

inline void put(Word fd, const void* data, Word size) {
  transfer(SYS_sendto, fd, data, size, MSG_NOSIGNAL);
}

inline void get(Word fd, void* data, Word size) {
  transfer(SYS_recvfrom, fd, data, size, 0);
}

[[gnu::noinline]] inline Word now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  call(SYS_clock_gettime, clock, word(&time));
  return time.tv_sec * Word{1'000'000'000} + time.tv_nsec;
}

inline BlockTimes times() {
  rusage children{};
  must(call(SYS_getrusage, RUSAGE_CHILDREN, word(&children)), "getrusage");
  const auto nanoseconds = [](const timeval& time) {
    return time.tv_sec * Word{1'000'000'000} + time.tv_usec * Word{1000};
  };
  return {now(CLOCK_PROCESS_CPUTIME_ID) + nanoseconds(children.ru_utime) + nanoseconds(children.ru_stime),
          now()};
}

// The least of several batches, since one may be interrupted.
inline Word cost_of_timing() {
  constexpr Word batch = 16;
  Word least = ~Word{0};
  for (unsigned batches = 0; batches < 6; ++batches) {
    Word sum = 0;
    for (Word i = 0; i < batch; ++i) {
      const Word start = now();
      sum += now() - start;
    }
    least = sum < least ? sum : least;
  }
  return (least + batch / 2) / batch;
}

// Calls `run` with a number of repetitions, or `time_each` with that and the room for their durations. `run`
// returns the CPU time of any other processes that it had do the work.
[[noreturn]] void serve(Word fd, auto run, auto time_each) {
  const char set_up = 1;
  put(fd, &set_up, 1);
  for (;;) {
    Order order;
    get(fd, &order, sizeof order);
    if (order.kind == Order::Kind::run) {
      const BlockTimes start = times();
      const Word others_ns = run(order.repetitions);
      const BlockTimes end = times();
      const BlockTimes spent{end.cpu_ns - start.cpu_ns + others_ns, end.elapsed_ns - start.elapsed_ns};
      put(fd, &spent, sizeof spent);
    } else if (const Word size = order.repetitions * sizeof(Word); size > 0) {
      // Shared, so that `fork` neither copies it nor makes the next write to it fault.
      const Word room =
          must(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1),
               "mmap");
      time_each(order.repetitions, reinterpret_cast<Word*>(room));
      put(fd, reinterpret_cast<Word*>(room), size);
      call(SYS_munmap, room, size);
    }
  }
}

[[noreturn]] void repeat(Word fd, auto operation) {
  serve(
      fd,
      [&](Word repetitions) {
        for (; repetitions > 0; --repetitions) operation();
        return Word{0};
      },
      [&](Word repetitions, Word* durations) {
        const Word clock_cost = cost_of_timing();
        for (Word i = 0; i < repetitions; ++i) {
          const Word start = now();
          operation();
          const Word duration = now() - start;
          durations[i] = duration > clock_cost ? duration - clock_cost : 0;
        }
      });
}

// The top of a stack, whose frames all fit its first page. That is also true of the one that we started on,
// but where in a page that one begins is chance.
inline Word new_stack() {
  constexpr Word size = 8 * page_size;
  const Word bottom = map_memory(size);
  must(call(SYS_mprotect, bottom, page_size, PROT_NONE), "mprotect");
  return bottom + size;
}

inline constexpr Word as_thread =
    CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;

}  // namespace tracegate::bare
// NOLINTEND(performance-no-int-to-ptr)
