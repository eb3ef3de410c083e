// Each of 10,000 operations causes known numbers of the events that a CPU finds dear. PREFIX is "" or "lock".

#include <stddef.h>
#include <sys/mman.h>

enum { operations = 10000, depth = 40, page = 4096 };

static int counter;
static char bytes[200];

__attribute__((noinline)) void count_one(void) {
  __asm__ volatile(PREFIX " incl %0" : "+m"(counter));
}

__attribute__((noinline)) void mixed_work(void) {
  char* to = bytes;
  size_t words = sizeof bytes / 8;
  __asm__ volatile("lfence\n mfence\n mfence\n rdtsc\n xor %%edx, %%edx\n div %2\n rep stosq"
                   : "+D"(to), "+c"(words)
                   : "r"(7)
                   : "rax", "rdx", "memory");
}

// QEMU starts the block again at the store, so all that follows would count twice.
__attribute__((noinline)) void fault_and_swap(char* fresh) {
  int value = 0;
  __asm__ volatile("nop\n movb $1, (%2)\n xchg %0, %1" : "+r"(value), "+m"(counter) : "r"(fresh) : "memory");
}

// NOLINTNEXTLINE(misc-no-recursion): it has to overflow the return stack
__attribute__((noinline)) void descend(int levels) {
  if (levels > 1) descend(levels - 1);
  __asm__ volatile("");
}

int main(void) {
  char* const memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 1;
  for (int i = 0; i < operations; ++i) {
    count_one();
    mixed_work();
    descend(depth);
    if (i % 100 != 0) continue;
    fault_and_swap(memory);
    madvise(memory, page, MADV_DONTNEED);
  }
  return 0;
}
