// Each loop is a function of its own, since a profile's call stacks start at those named repeat_*.

#include "workload/bare/loops.h"

#include <linux/futex.h>

#include <cerrno>
#include <csignal>

#include "workload/bare/runtime.h"

namespace tracegate::bare {
namespace {

[[gnu::always_inline]] inline void touch_each_page(Word start, Word size) {
  for (Word offset = 0; offset < size; offset += page_size) native::touch(start + offset);
}

Word map_small_pages(Word size) {
  const Word mapping = map_memory(size);
  // Fails, harmlessly, on a kernel without huge pages.
  call(SYS_madvise, mapping, size, MADV_NOHUGEPAGE);
  return mapping;
}

// Both sides write to the stack, as any caller of libc's fork does, and so pay for copying one page.
[[noreturn, gnu::noinline]] void repeat_fork(Word fd, Word size) {
  if (size > 0) touch_each_page(map_small_pages(size), size);
  repeat(fd, [] {
    [[maybe_unused]] const volatile Word child = must(call(SYS_clone, SIGCHLD), "fork");
    if (child == 0) call(SYS_exit_group, 0);
    must(call(SYS_wait4, child), "wait4");
  });
}

// The kernel clears the word, and wakes those who wait on it, when the thread has ended.
[[noreturn]] void end_thread(Word is_running) {
  call(SYS_set_tid_address, is_running);
  for (;;) call(SYS_exit, 0);
}

[[noreturn, gnu::noinline]] void repeat_thread(Word fd) {
  const Word stack = new_stack();
  volatile int is_running = 0;
  repeat(fd, [&] {
    is_running = 1;
    must(native::start_thread(as_thread, stack, end_thread, word(&is_running)), "cannot start a thread");
    while (is_running != 0) call(SYS_futex, word(&is_running), FUTEX_WAIT, 1);
  });
}

[[noreturn, gnu::noinline]] void repeat_mmap(Word fd, Word size) {
  repeat(fd, [size] {
    const Word mapping = map_memory(size);
    touch_each_page(mapping, size);
    must(call(SYS_munmap, mapping, size), "munmap");
  });
}

[[noreturn, gnu::noinline]] void repeat_page_fault(Word fd) {
  constexpr Word size = pages_per_batch * page_size;
  // Within one page table, wherever the mapping lands; a second table would add to the cost.
  constexpr Word alignment = 2 * size;
  const Word mapping = map_small_pages(size + alignment);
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

// A kernel that gives no huge page takes a fault for each small one, and so shows as dearer.
[[noreturn, gnu::noinline]] void repeat_huge_fault(Word fd) {
  constexpr Word size = native::huge_page_size;
  const Word mapping = map_memory(2 * size);
  const Word pages = mapping + -mapping % size;
  call(SYS_madvise, pages, size, MADV_HUGEPAGE);
  repeat(fd, [pages] {
    touch_each_page(pages, size);
    must(call(SYS_madvise, pages, size, MADV_DONTNEED), "madvise");
  });
}

// In the middle of a mapping, which is split and merged again.
[[noreturn, gnu::noinline]] void repeat_mprotect(Word fd, Word size) {
  const Word pages = map_small_pages(size + 2 * page_size) + page_size;
  touch_each_page(pages, size);
  repeat(fd, [=] {
    must(call(SYS_mprotect, pages, size, PROT_READ), "mprotect");
    must(call(SYS_mprotect, pages, size, PROT_READ | PROT_WRITE), "mprotect");
  });
}

[[noreturn, gnu::noinline]] void repeat_brk(Word fd) {
  const auto move_to = [](Word end) {
    const Word reached = call(SYS_brk, end);
    if (reached != end) fail("brk", -ENOMEM);
  };
  const Word start = call(SYS_brk, 0) + page_size;
  move_to(start);
  repeat(fd, [=] {
    move_to(start + page_size);
    move_to(start);
  });
}

struct FilePart {
  Word offset;
  Word size;
};

// Calls `use` with each of many mappings of the part.
[[noreturn, gnu::always_inline]] inline void map_file_again(Word fd, FilePart part, Word protection,
                                                            Word flags, auto use) {
  repeat(fd, [=] {
    const Word mapping =
        must(call(SYS_mmap, 0, part.size, protection, flags, BarePlan::file_fd, part.offset), "mmap");
    use(mapping);
    must(call(SYS_munmap, mapping, part.size), "munmap");
  });
}

[[noreturn, gnu::noinline]] void repeat_file_reads(Word fd, FilePart part) {
  map_file_again(fd, part, PROT_READ, MAP_PRIVATE, [size = part.size](Word mapping) {
    for (Word offset = 0; offset < size; offset += page_size) native::peek(mapping + offset);
  });
}

[[noreturn, gnu::noinline]] void repeat_file_writes(Word fd, FilePart part, Word flags) {
  map_file_again(fd, part, PROT_READ | PROT_WRITE, flags,
                 [size = part.size](Word mapping) { touch_each_page(mapping, size); });
}

[[noreturn, gnu::noinline]] void repeat_munmap(Word fd, FilePart part) {
  map_file_again(fd, part, PROT_READ, MAP_SHARED | MAP_POPULATE, [](Word /*mapping*/) {});
}

}  // namespace

void run_loop(const BarePlan& plan, Word fd, Word worker) {
  const FilePart part{worker * plan.file_stride(), plan.size};
  switch (plan.loop) {
    case BareLoop::fork:
      repeat_fork(fd, plan.size);
    case BareLoop::thread:
      repeat_thread(fd);
    case BareLoop::mmap:
      repeat_mmap(fd, plan.size);
    case BareLoop::page_fault:
      repeat_page_fault(fd);
    case BareLoop::huge_fault:
      repeat_huge_fault(fd);
    case BareLoop::mprotect:
      repeat_mprotect(fd, plan.size);
    case BareLoop::brk:
      repeat_brk(fd);
    case BareLoop::file_fault:
      repeat_file_reads(fd, part);
    case BareLoop::shared_fault:
      repeat_file_writes(fd, part, MAP_SHARED);
    case BareLoop::cow_fault:
      repeat_file_writes(fd, part, MAP_PRIVATE);
    case BareLoop::munmap:
      repeat_munmap(fd, part);
    case BareLoop::none:
      break;
  }
  fail("there is no such loop", -EINVAL);
}

}  // namespace tracegate::bare
