// tracegate-bare: the built-ins of bare.h.

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "workload/bare/loops.h"
#include "workload/bare/runtime.h"

// NOLINTBEGIN(modernize-avoid-c-arrays,performance-no-int-to-ptr): there is no library
namespace tracegate::bare {
namespace {

// What one worker is to do.
struct Task {
  const BarePlan* plan;
  Word fd;
  Word worker;
};

[[noreturn]] void work(Word argument) {
  const Task task = *reinterpret_cast<const Task*>(argument);
  if (task.plan->workers > 1) {
    const Word cpu = task.plan->cpus[task.worker];
    Word only[16];
    for (Word i = 0; i < 16; ++i) only[i] = i == cpu / 64 ? Word{1} << cpu % 64 : 0;
    must(call(SYS_sched_setaffinity, 0, sizeof only, word(only)), "cannot pin a worker");
  }
  run_loop(*task.plan, task.fd, task.worker);
}

void start_worker(const Task& task) {
  if (!task.plan->as_processes) {
    must(native::start_thread(as_thread, new_stack(), work, word(&task)), "cannot start a thread");
  } else if (must(call(SYS_clone, SIGCHLD), "fork") == 0) {
    call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    call(SYS_close, order_fd);
    native::run_on_stack(new_stack(), work, word(&task));
  } else {
    call(SYS_close, task.fd);
  }
}

[[noreturn]] void share_out(const BarePlan& plan) {
  int sockets[BarePlan::most_workers][2] = {};
  for (Word i = 0; i < plan.workers; ++i) {
    must(call(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, word(sockets[i])), "socketpair");
    const Task task{&plan, static_cast<Word>(sockets[i][1]), i};
    start_worker(task);
    char set_up = 0;
    get(sockets[i][0], &set_up, 1);
  }
  const auto give_all = [&](Order::Kind kind, Word repetitions) {
    for (Word i = 0; i < plan.workers; ++i) {
      const Order order{kind, (repetitions + i) / plan.workers};
      put(sockets[i][0], &order, sizeof order);
    }
  };
  serve(
      order_fd,
      [&](Word repetitions) {
        give_all(Order::Kind::run, repetitions);
        Word cpu_ns = 0;
        for (Word i = 0; i < plan.workers; ++i) {
          BlockTimes spent;
          get(sockets[i][0], &spent, sizeof spent);
          cpu_ns += spent.cpu_ns;
        }
        return plan.as_processes ? cpu_ns : 0;
      },
      [&](Word repetitions, Word* durations) {
        give_all(Order::Kind::time_each, repetitions);
        for (Word i = 0; i < plan.workers; ++i) {
          const Word share = (repetitions + i) / plan.workers;
          get(sockets[i][0], durations, share * sizeof(Word));
          durations += share;
        }
      });
}

// As a small program has that uses libc: mappings of files, to read and written to, and anonymous ones.
// Without them a fork would have next to nothing to copy.
void map_like_a_small_program() {
  constexpr Word size = 4 * page_size;
  const Word file =
      must(call(SYS_openat, AT_FDCWD, word("/proc/self/exe"), O_RDONLY), "cannot open /proc/self/exe");
  const auto map_file = [&](Word protection, Word place = 0) {
    return must(call(SYS_mmap, place, size, protection, MAP_PRIVATE, file), "mmap");
  };
  // The program's own further segments, after the one of bare.ld.
  constexpr Word program_end = 0x408000;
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
extern "C" [[noreturn]] TRACEGATE_ENTRY_POINT void _start() {
  BarePlan plan;
  must(call(SYS_pread64, BarePlan::fd, word(&plan), sizeof plan), "this program is started by tracegate");
  call(SYS_close, BarePlan::fd);
  // For the filters of tracers, which know the workload by this name.
  call(SYS_prctl, PR_SET_NAME, word("tracegate-workload"));
  // Whether a huge page fits would depend on where a mapping lands.
  if (plan.loop == BareLoop::mmap) call(SYS_prctl, PR_SET_THP_DISABLE, 1);
  // Without address randomisation, the break starts where those segments would lie.
  if (plan.loop != BareLoop::brk) map_like_a_small_program();
  if (plan.workers > 1) share_out(plan);
  const Task task{&plan, order_fd, 0};
  native::run_on_stack(new_stack(), work, word(&task));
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
