// Reads kernel memory through the helper that lockdown can forbid.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "GPL";

long first_word;

SEC("fentry/vfs_read") int on_entry(void** arguments) {
  bpf_probe_read_kernel(&first_word, sizeof first_word, arguments[0]);
  return 0;
}
