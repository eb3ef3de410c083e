// tracegate-bare: the built-ins of bare.h. It takes the agent's orders as a Driver does.

#include "workload/bare.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <ctime>

#include "arch/native.h"
#include "workload/orders.h"

// NOLINTBEGIN(modernize-avoid-c-arrays,performance-no-int-to-ptr): there is no library
namespace tracegate::bare {
namespace {

using native::call;
using native::page_size;
using Word = std::uint64_t;

Word word(const volatile void* pointer) {
  return reinterpret_cast<Word>(pointer);
}

// The agent takes the last line for the cause.
[[noreturn, gnu::cold]] void fail(const char* action, std::int64_t result) {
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
void transfer(std::int64_t number, Word fd, const void* data, Word size, Word flags) {
  for (Word done = 0; done < size;) {
    const std::int64_t part = call(number, fd, word(data) + done, size - done, flags);
    if (part <= 0) call(SYS_exit_group, 0);
    done += part;
  }
}

void put(Word fd, const void* data, Word size) {
  transfer(SYS_sendto, fd, data, size, MSG_NOSIGNAL);
}

void get(Word fd, void* data, Word size) {
  transfer(SYS_recvfrom, fd, data, size, 0);
}

[[gnu::noinline]] Word now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  call(SYS_clock_gettime, clock, word(&time));
  return time.tv_sec * Word{1'000'000'000} + time.tv_nsec;
}

BlockTimes times() {
  rusage children{};
  must(call(SYS_getrusage, RUSAGE_CHILDREN, word(&children)), "getrusage");
  const auto nanoseconds = [](const timeval& time) {
    return time.tv_sec * Word{1'000'000'000} + time.tv_usec * Word{1000};
  };
  return {now(CLOCK_PROCESS_CPUTIME_ID) + nanoseconds(children.ru_utime) + nanoseconds(children.ru_stime),
          now()};
}

// The least of several batches, since one may be interrupted.
Word cost_of_timing() {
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

// Calls `run` with a number of repetitions, or `time_each` with that and the room for their durations.
[[noreturn]] void serve(Word fd, auto run, auto time_each) {
  const char set_up = 1;
  put(fd, &set_up, 1);
  for (;;) {
    Order order;
    get(fd, &order, sizeof order);
    if (order.kind == Order::Kind::run) {
      const BlockTimes start = times();
      run(order.repetitions);
      const BlockTimes end = times();
      const BlockTimes spent{end.cpu_ns - start.cpu_ns, end.elapsed_ns - start.elapsed_ns};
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

// Both sides write to the stack, as any caller of libc's fork does, and so pay for copying one page.
[[noreturn, gnu::noinline]] void repeat_fork(Word fd) {
  repeat(fd, [] {
    [[maybe_unused]] const volatile Word child = must(call(SYS_clone, SIGCHLD), "fork");
    if (child == 0) call(SYS_exit_group, 0);
    must(call(SYS_wait4, child), "wait4");
  });
}

[[noreturn, gnu::noinline]] void repeat_mmap(Word fd, Word size) {
  repeat(fd, [size] {
    const Word mapping = map_memory(size);
    for (Word offset = 0; offset < size; offset += page_size) native::touch(mapping + offset);
    must(call(SYS_munmap, mapping, size), "munmap");
  });
}

[[noreturn, gnu::noinline]] void repeat_page_fault(Word fd) {
  constexpr Word size = pages_per_batch * page_size;
  // Within one page table, wherever the mapping lands; a second table would add to the cost.
  constexpr Word alignment = 2 * size;
  const Word mapping = map_memory(size + alignment);
  call(SYS_madvise, mapping, size + alignment, MADV_NOHUGEPAGE);
  const Word pages = mapping + -mapping % alignment;
  Word offset = 0;
  repeat(fd, [&] {
    native::touch(pages + offset);
    offset += page_size;
    if (offset < size) return;
    must(call(SYS_madvise, pages, size, MADV_DONTNEED), "madvise");
    offset = 0;
  });
}

// What one thread is to do.
struct Task {
  const BarePlan* plan;
  Word fd;
  Word cpu;
};

[[noreturn]] void run_loop(Word argument) {
  const Task task = *reinterpret_cast<const Task*>(argument);
  if (task.plan->threads > 1) {
    Word only[16];
    for (Word i = 0; i < 16; ++i) only[i] = i == task.cpu / 64 ? Word{1} << task.cpu % 64 : 0;
    must(call(SYS_sched_setaffinity, 0, sizeof only, word(only)), "cannot pin a thread");
  }
  if (task.plan->loop == BareLoop::fork) repeat_fork(task.fd);
  if (task.plan->loop == BareLoop::mmap) repeat_mmap(task.fd, task.plan->size);
  repeat_page_fault(task.fd);
}

// The top of a stack, whose frames all fit its first page. That is also true of the one that we started on,
// but where in a page that one begins is chance.
Word new_stack() {
  constexpr Word size = 8 * page_size;
  const Word bottom = map_memory(size);
  must(call(SYS_mprotect, bottom, page_size, PROT_NONE), "mprotect");
  return bottom + size;
}

[[noreturn]] void share_out(const BarePlan& plan) {
  constexpr Word as_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  int sockets[BarePlan::most_threads][2] = {};
  for (Word i = 0; i < plan.threads; ++i) {
    must(call(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, word(sockets[i])), "socketpair");
    const Task task{&plan, static_cast<Word>(sockets[i][1]), plan.cpus[i]};
    must(native::start_thread(as_thread, new_stack(), run_loop, word(&task)), "cannot start a thread");
    char set_up = 0;
    get(sockets[i][0], &set_up, 1);
  }
  const auto give_all = [&](Order::Kind kind, Word repetitions) {
    for (Word i = 0; i < plan.threads; ++i) {
      const Order order{kind, (repetitions + i) / plan.threads};
      put(sockets[i][0], &order, sizeof order);
    }
  };
  serve(
      order_fd,
      [&](Word repetitions) {
        give_all(Order::Kind::run, repetitions);
        BlockTimes spent;
        for (Word i = 0; i < plan.threads; ++i) get(sockets[i][0], &spent, sizeof spent);
      },
      [&](Word repetitions, Word* durations) {
        give_all(Order::Kind::time_each, repetitions);
        for (Word i = 0; i < plan.threads; ++i) {
          const Word share = (repetitions + i) / plan.threads;
          get(sockets[i][0], durations, share * sizeof(Word));
          durations += share;
        }
      });
}

// As a small program has that uses libc: mappings of files, to read and written to, and anonymous ones.
// Without them a fork would have next to nothing to copy.
void map_like_a_small_program() {
  constexpr Word size = 4 * page_size;
  const Word file = must(call(SYS_open, word("/proc/self/exe"), O_RDONLY), "cannot open /proc/self/exe");
  const auto map_file = [&](Word protection, Word place = 0) {
    return must(call(SYS_mmap, place, size, protection, MAP_PRIVATE, file), "mmap");
  };
  // The program's own further segments, after the one of bare.ld.
  constexpr Word program_end = 0x404000;
  map_file(PROT_READ, program_end);
  map_file(PROT_READ, program_end + size);
  native::touch(map_file(PROT_READ | PROT_WRITE, program_end + 2 * size));
  for (unsigned library = 0; library < 4; ++library) {
    const Word data = map_memory(size);
    for (Word offset = 0; offset < size; offset += page_size) native::touch(data + offset);
    native::touch(map_file(PROT_READ | PROT_WRITE));
    map_file(PROT_READ);
    map_file(PROT_READ | PROT_EXEC);
  }
  call(SYS_close, file);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[noreturn, gnu::force_align_arg_pointer]] void _start() {
  BarePlan plan;
  must(call(SYS_pread64, BarePlan::fd, word(&plan), sizeof plan), "this program is started by tracegate");
  call(SYS_close, BarePlan::fd);
  // For the filters of tracers, which know the workload by this name.
  call(SYS_prctl, PR_SET_NAME, word("tracegate-workload"));
  // Whether a huge page fits would depend on where a mapping lands.
  if (plan.loop == BareLoop::mmap) call(SYS_prctl, PR_SET_THP_DISABLE, 1);
  map_like_a_small_program();
  if (plan.threads > 1) share_out(plan);
  const Task task{&plan, order_fd, 0};
  native::run_on_stack(new_stack(), run_loop, word(&task));
}

// A compiler may call these of its own accord.
extern "C" void* memset(void* place, int byte, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) static_cast<volatile char*>(place)[i] = static_cast<char>(byte);
  return place;
}

extern "C" void* memcpy(void* to, const void* from, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i)
    static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}

}  // namespace tracegate::bare
// NOLINTEND(modernize-avoid-c-arrays,performance-no-int-to-ptr)
