// Attaches to a function that nothing calls.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "GPL";

SEC("kprobe/do_sys_open")
int on_open(void) {
  return 0;
}
