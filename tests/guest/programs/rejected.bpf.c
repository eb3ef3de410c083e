// Uses a map's value without checking that there is one, which the verifier refuses.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} counts SEC(".maps");

SEC("kprobe/vfs_read") int on_entry(void) {
  const __u32 key = 0;
  ++*(__u64*)bpf_map_lookup_elem(&counts, &key);
  return 0;
}
