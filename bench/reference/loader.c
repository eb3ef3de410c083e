// bare-loader OBJECT COMMAND...: runs the command under hits.bpf.c, and prints the count.

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const int first = 0;

static void watch_self(const struct bpf_object* object) {
  static unsigned char watched[1 << 19];
  watched[getpid() >> 3] = (unsigned char)(1 << (getpid() & 7));
  const int map = bpf_object__find_map_fd_by_name(object, ".bss");
  if (bpf_map_update_elem(map, &first, watched, BPF_ANY) != 0) err(1, "cannot set the filter");
}

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "usage: bare-loader OBJECT COMMAND...");
  struct bpf_object* const object = bpf_object__open(argv[1]);
  if (!object || bpf_object__load(object) != 0) err(1, "cannot load %s", argv[1]);
  if (!bpf_program__attach(bpf_object__next_program(object, NULL))) err(1, "cannot attach");

  if (fork() == 0) {
    watch_self(object);
    execv(argv[2], argv + 2);
    err(1, "%s", argv[2]);
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0) errx(1, "%s failed", argv[2]);

  const int cpus = libbpf_num_possible_cpus();
  __u64* const counts = calloc(cpus, sizeof *counts);
  const int map = bpf_object__find_map_fd_by_name(object, "hits");
  if (!counts || bpf_map_lookup_elem(map, &first, counts) != 0) err(1, "cannot read the count");
  __u64 total = 0;
  for (int cpu = 0; cpu < cpus; ++cpu) total += counts[cpu];
  free(counts);
  printf("events %llu\n", total);
  return 0;
}
