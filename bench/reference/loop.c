// bare-loop WORKLOAD [BATCHES]: repeats one operation and times itself, in a guest where one cycle of the
// time stamp counter is one instruction. It is the reference for the harness, and so shares no code with it.

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 256, WARM_UP_BATCHES = 20, MAX_BATCHES = 4096, SPIN = 200000000 };

static int source, sink;
static char* region;

static void open_zero(void) {
  source = open("/dev/zero", O_RDONLY);
}

static void create_file(void) {
  char folder[] = "/tmp/bare-loop.XXXXXX";
  if (!mkdtemp(folder)) err(1, "mkdtemp");
  source = open(folder, O_PATH);
  close(openat(source, "file", O_WRONLY | O_CREAT, 0644));
}

// Aligned, so that the pages share one page table.
static void map_near(void* address) {
  const size_t table = (size_t)512 * PAGE;
  char* const mapping = mmap(address, 2 * table, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) err(1, "mmap");
  madvise(mapping, 2 * table, MADV_NOHUGEPAGE);
  region = mapping + table - (uintptr_t)mapping % table;
}

static void map_anywhere(void) {
  map_near(NULL);
}

// Below all other mappings, where the kernel's search for it ends soonest.
static void map_lowest(void) {
  map_near((void*)0x200000000);
}

static void start_echo(void) {
  int out[2];
  int back[2];
  if (pipe(out) != 0 || pipe(back) != 0) err(1, "pipe");
  if (fork() == 0) {
    close(out[1]);
    char byte;
    while (read(out[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) continue;
    _exit(0);
  }
  close(back[1]);
  sink = out[1];
  source = back[0];
}

static void getppid_batch(long count) {
  while (count--) getppid();
}

static void read_batch(long count) {
  char byte;
  while (count--) {
    if (read(source, &byte, 1) != 1) err(1, "read");
  }
}

static void open_batch(long count) {
  while (count--) {
    const int fd = openat(source, "file", O_RDONLY);
    if (fd < 0) err(1, "openat");
    close(fd);
  }
}

static void fork_batch(long count) {
  while (count--) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    if (child < 0 || waitpid(child, NULL, 0) < 0) err(1, "fork");
  }
}

static void page_fault_batch(long count) {
  volatile char* const pages = region;
  for (long page = 0; page < count; ++page) pages[page * PAGE] = 1;
  if (madvise(region, count * PAGE, MADV_DONTNEED) != 0) err(1, "madvise");
}

static void pipe_batch(long count) {
  char byte = 0;
  while (count--) {
    if (write(sink, &byte, 1) != 1 || read(source, &byte, 1) != 1) err(1, "pipe");
  }
}

static void sleep_batch(long count) {
  const struct timespec duration = {0, 100000};
  while (count--) {
    if (nanosleep(&duration, NULL) != 0) err(1, "nanosleep");
  }
}

__attribute__((noinline)) static uint64_t marked_function(uint64_t value) {
  STAP_PROBE1(bare, call, value);
  return 3 * value + 1;
}

static void user_call_batch(long count) {
  uint64_t value = 0;
  while (count--) value = marked_function(value);
}

// A batch is much shorter than a timer tick, so most batches hold none.
static const struct Workload {
  const char* name;
  void (*set_up)(void);
  void (*batch)(long count);
  long batch_size;
  long batches;
} workloads[] = {
    {"getppid", NULL, getppid_batch, 100, 1000},
    {"read", open_zero, read_batch, 100, 1000},
    {"open", create_file, open_batch, 50, 2000},
    {"fork", NULL, fork_batch, 1, 1000},
    {"page-fault", map_anywhere, page_fault_batch, PAGES, 200},
    {"page-fault-lowest", map_lowest, page_fault_batch, PAGES, 200},
    {"pipe", start_echo, pipe_batch, 20, 1000},
    {"sleep", NULL, sleep_batch, 5, 1000},
    {"user-call", NULL, user_call_batch, 10000, 1000},
};

static const struct Workload* find_workload(const char* name) {
  for (size_t i = 0; i < sizeof workloads / sizeof *workloads; ++i) {
    if (strcmp(workloads[i].name, name) == 0) return &workloads[i];
  }
  errx(2, "there is no workload '%s'", name);
}

#ifdef __aarch64__
#define COUNT_DOWN "subs %0, %0, 1\n b.ne 1b"
static uint64_t counter(void) {
  uint64_t count;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
}
#else
#define COUNT_DOWN "dec %0\n jnz 1b"
static uint64_t counter(void) {
  return __builtin_ia32_rdtsc();
}
#endif

// Executes SPIN instructions, which outlasts many ticks, and returns how long that took.
static double spin(void) {
  long turns = SPIN / 200;
  const uint64_t start = counter();
  __asm__ volatile("1: .rept 198\n nop\n .endr\n" COUNT_DOWN : "+r"(turns) : : "cc");
  return (double)(counter() - start);
}

static double own_cpu_time(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int ascending(const void* left, const void* right) {
  const uint64_t a = *(const uint64_t*)left;
  const uint64_t b = *(const uint64_t*)right;
  return (a > b) - (a < b);
}

int main(int argc, char** argv) {
  if (argc < 2) errx(2, "usage: bare-loop WORKLOAD [BATCHES]");
  const struct Workload* const workload = find_workload(argv[1]);
  const long batches = argc > 2 ? strtol(argv[2], NULL, 10) : workload->batches;
  if (batches < 1 || batches > MAX_BATCHES) errx(2, "BATCHES is from 1 to %d", MAX_BATCHES);
  static uint64_t stamps[MAX_BATCHES + 1];
  for (long i = 0; i <= MAX_BATCHES; ++i) stamps[i] = i;

  if (workload->set_up) workload->set_up();
  // The kernel puts off some of its work on a new process or probe.
  sleep(1);
  for (int i = 0; i < WARM_UP_BATCHES; ++i) workload->batch(workload->batch_size);
  spin();
  // Nothing is pending by now, so only timer ticks take from this one.
  const double share_left_by_ticks = SPIN / spin();

  const double cpu_before = own_cpu_time();
  stamps[0] = counter();
  for (long i = 1; i <= batches; ++i) {
    workload->batch(workload->batch_size);
    stamps[i] = counter();
  }
  const double cpu = own_cpu_time() - cpu_before;
  // Work that the operations put off, such as RCU callbacks, takes from this one too.
  const double afterwards = spin();

  const double operations = (double)(batches * workload->batch_size);
  const double elapsed = (double)(stamps[batches] - stamps[0]);
  for (long i = 0; i < batches; ++i) stamps[i] = stamps[i + 1] - stamps[i];
  qsort(stamps, batches, sizeof *stamps, ascending);
  const uint64_t median = stamps[batches / 2];
  printf("operations %ld\n", (WARM_UP_BATCHES + batches) * workload->batch_size);
  printf("median %f\n", (double)median / (double)workload->batch_size);
  printf("least %f\n", (double)stamps[0] / (double)workload->batch_size);
  printf("mean %f\n", ((elapsed + afterwards) * share_left_by_ticks - SPIN) / operations);
  printf("elapsed %f\n", elapsed / operations);
  printf("cpu %f\n", cpu / operations);
  return 0;
}
