// Two programs that each count every read.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

__u64 calls;

SEC("fentry/vfs_read") int on_entry(void) {
  ++calls;
  return 0;
}

SEC("tracepoint/syscalls/sys_exit_read") int on_exit(void) {
  ++calls;
  return 0;
}
