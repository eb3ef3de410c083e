// One counter for all CPUs, and one for each.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct Totals {
  __u64 bytes;
  __u64 calls;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Totals);
} for_all SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Totals);
} for_each SEC(".maps");

static __always_inline int count_in(void* map) {
  const __u32 key = 0;
  struct Totals* const totals = bpf_map_lookup_elem(map, &key);
  if (totals) __sync_fetch_and_add(&totals->calls, 1);
  return 0;
}

SEC("tracepoint/syscalls/sys_enter_getppid")
int count_for_all(void) {
  return count_in(&for_all);
}

SEC("tracepoint/syscalls/sys_enter_getppid")
int count_for_each(void) {
  return count_in(&for_each);
}

char program_license[] SEC("license") = "GPL";
