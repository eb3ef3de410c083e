// Counts the calls of vfs_read by the processes whose bit is set.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char program_license[] SEC("license") = "Dual MIT/GPL";

// The loader sets a bit, and takes the whole of .bss to be this array.
__u8 watched[1 << 19];

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, int);
  __type(value, __u64);
} hits SEC(".maps");

SEC("fentry/vfs_read")
int on_read(void) {
  const __u64 process = bpf_get_current_pid_tgid() >> 32;
  if (process >= 8 * sizeof watched || !(watched[process >> 3] & 1 << (process & 7))) return 0;
  const int first = 0;
  __u64* const count = bpf_map_lookup_elem(&hits, &first);
  if (count) __sync_fetch_and_add(count, 1);
  return 0;
}
