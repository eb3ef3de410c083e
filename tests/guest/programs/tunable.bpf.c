// Works for a number of steps on each fork. Tests change the number and the event in the built object.

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

const volatile char steps[] = "steps=0000";

static long step(void) {
  return 0;
}

SEC("tracepoint/sched/sched_process_fork") int on_event(void) {
  __u32 count = 0;
  for (int place = 6; place < 10; ++place) count = count * 10 + steps[place] - '0';
  bpf_loop(count, step, 0, 0);
  return 0;
}
