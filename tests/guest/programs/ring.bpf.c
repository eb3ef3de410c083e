// For each call of getppid, fills so many records in a ring.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#ifndef RING_BYTES
#define RING_BYTES (256 << 10)
#endif
#ifndef RECORD_BYTES
#define RECORD_BYTES 256
#endif
#ifndef RECORDS
#define RECORDS 1
#endif

char license_name[] SEC("license") = "Dual MIT/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, RING_BYTES);
} events SEC(".maps");

SEC("tracepoint/syscalls/sys_enter_getppid") int on_call(void* context) {
  for (int sent = 0; sent < RECORDS; ++sent) {
    char* const record = bpf_ringbuf_reserve(&events, RECORD_BYTES, 0);
    if (!record) continue;
    bpf_get_stack(context, record, 256, 0);
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
  }
  return 0;
}
