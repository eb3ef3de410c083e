// Sends 1 KiB for each call of getppid, and does 100,000 instructions of work if that fails.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(int));
  __uint(value_size, sizeof(int));
} events SEC(".maps");

char record[1024];

static long step(void) {
  return 0;
}

SEC("tracepoint/syscalls/sys_enter_getppid") int on_call(void* context) {
  if (bpf_perf_event_output(context, &events, BPF_F_CURRENT_CPU, record, sizeof record) != 0)
    bpf_loop(100000, step, 0, 0);
  return 0;
}
