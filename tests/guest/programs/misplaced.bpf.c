// Names a function that no kernel has.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

SEC("fentry/vfs_raed") int on_entry(void) {
  return 0;
}
