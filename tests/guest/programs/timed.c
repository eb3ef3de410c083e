// Calls getppid for some seconds, and prints how often in each. It tells the time by `sleep`, `alarm` or
// `clock`.

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile long calls;
static volatile sig_atomic_t has_rung;

static void ring(int signal) {
  has_rung = signal;
}

static void call(void) {
  getppid();
  calls = calls + 1;
}

static void* keep_calling(void* unused) {
  while (!has_rung) call();
  return unused;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  pthread_t worker = 0;
  if (strcmp(argv[1], "sleep") == 0) pthread_create(&worker, NULL, keep_calling, NULL);
  signal(SIGALRM, ring);
  for (long second = 0, told = 0; second < 4; ++second) {
    if (strcmp(argv[1], "sleep") == 0) {
      sleep(1);
    } else if (strcmp(argv[1], "alarm") == 0) {
      has_rung = 0;
      alarm(1);
      keep_calling(NULL);
    } else {
      for (const double end = now() + 1; calls % 100 != 0 || now() < end;) call();
    }
    const long so_far = calls;
    printf("total: %ld\n", so_far - told);
    told = so_far;
  }
  return 0;
}
