// On every 1000th read, does at least 100,000 instructions of work, which a median would hide.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

__u64 calls;

static long step(void) {
  return 0;
}

SEC("fentry/vfs_read") int on_entry(void) {
  if (++calls % 1000 == 0) bpf_loop(100000, step, 0, 0);
  return 0;
}
