// Counts the hits of one attach point, streams them to a reader, or times one function. The loader picks the
// programs that it needs.

#include "count.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char license_name[] SEC("license") = "Dual MIT/GPL";

struct task_struct {
  int tgid;
} __attribute__((preserve_access_index));

// A constant, so the verifier removes the filter where it is not wanted.
const volatile int only_members = 0;
// One bit for each process of the workload's tree.
__u64 members[COUNT_PID_LIMIT / 64];
// The reader's own hits are left out, or each record that it read could cause another.
__u32 reader_tgid;

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct count_totals);
} totals SEC(".maps");

// When each thread entered the function.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 10240);
  __type(key, __u32);
  __type(value, __u64);
} entered SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);  // the loader sets the size
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __type(key, __u32);
  __type(value, __u32);
} perf_buffers SEC(".maps");

static __always_inline __u64* member_word(__u32 tgid) {
  return &members[tgid % COUNT_PID_LIMIT / 64];
}

static __always_inline int is_member(__u32 tgid) {
  return (int)(*member_word(tgid) >> tgid % 64 & 1);
}

static __always_inline int is_watched(void) {
  return !only_members || is_member(bpf_get_current_pid_tgid() >> 32);
}

static __always_inline struct count_totals* own_totals(void) {
  const __u32 only_entry = 0;
  return bpf_map_lookup_elem(&totals, &only_entry);
}

// Every new process gets its parent's bit, which also corrects the bit of a reused pid: exits need no hook.
// With BTF the child is read directly, where lockdown may forbid the helper that reads kernel memory.
SEC("tp_btf/sched_process_fork")
int follow_fork(const __u64* arguments) {
  const struct task_struct* child = (const struct task_struct*)arguments[1];
  const __u32 tgid = child->tgid;
  const __s64 change = is_watched() - is_member(tgid);
  // An atomic add, as atomic OR needs Linux 5.12.
  __sync_fetch_and_add(member_word(tgid), (__u64)change << tgid % 64);
  return 0;
}

static __always_inline int count_hit(void) {
  if (!is_watched()) return 0;
  struct count_totals* sums = own_totals();
  if (sums) __sync_fetch_and_add(&sums->hits, 1);
  return 0;
}

static __always_inline int note_entry(void) {
  if (!is_watched()) return 0;
  const __u32 thread = bpf_get_current_pid_tgid();
  const __u64 now = bpf_ktime_get_ns();
  // A nested call finds the entry taken, and counts as lost.
  if (bpf_map_update_elem(&entered, &thread, &now, BPF_NOEXIST) == 0) return 0;
  struct count_totals* sums = own_totals();
  if (sums) __sync_fetch_and_add(&sums->lost, 1);
  return 0;
}

// Without branches, so that the cost does not depend on the latency.
static __always_inline __u32 floor_log2(__u64 value) {
  __u32 result = 0;
#pragma unroll
  for (__u32 step = 32; step > 0; step /= 2) {
    __u64 negated = -(value >> step);
    // Keeps the compiler from turning the sign test back into a branch.
    asm volatile("" : "+r"(negated));
    const __u32 shift = (negated >> 63) * step;
    value >>= shift;
    result += shift;
  }
  return result;
}

static __always_inline int note_return(void) {
  if (!is_watched()) return 0;
  const __u64 now = bpf_ktime_get_ns();
  const __u32 thread = bpf_get_current_pid_tgid();
  const __u64* start = bpf_map_lookup_elem(&entered, &thread);
  struct count_totals* sums = own_totals();
  if (!start || !sums) return 0;
  const __u64 latency = now - *start;
  bpf_map_delete_elem(&entered, &thread);
  __u64 bucket = floor_log2(latency);
  // The verifier must see the bound, which the compiler knows to be needless.
  asm volatile("" : "+r"(bucket));
  bucket %= COUNT_BUCKETS;
  __sync_fetch_and_add(&sums->hits, 1);
  __sync_fetch_and_add(&sums->bucket_hits[bucket], 1);
  __sync_fetch_and_add(&sums->bucket_ns[bucket], latency);
  return 0;
}

static __always_inline int fill_record(struct count_record* record) {
  record->pid_tgid = bpf_get_current_pid_tgid();
  const __u32 tgid = record->pid_tgid >> 32;
  if (only_members ? !is_member(tgid) : tgid == reader_tgid) return 0;
  record->time_ns = bpf_ktime_get_ns();
  return 1;
}

static __always_inline void count_drop(void) {
  struct count_totals* sums = own_totals();
  if (sums) __sync_fetch_and_add(&sums->lost, 1);
}

// The loader gives these two the type of the counting program that they stand in for.
SEC("kprobe")
int send_to_ring(void) {
  struct count_record record;
  if (fill_record(&record) && bpf_ringbuf_output(&ring, &record, sizeof record, 0) != 0) count_drop();
  return 0;
}

SEC("kprobe")
int send_to_perf(void* context) {
  struct count_record record;
  if (!fill_record(&record)) return 0;
  if (bpf_perf_event_output(context, &perf_buffers, BPF_F_CURRENT_CPU, &record, sizeof record)) count_drop();
  return 0;
}

#define PROGRAM(section, name, body) \
  SEC(section) int name(void) {      \
    return body();                   \
  }

PROGRAM("kprobe", count_kprobe, count_hit)
PROGRAM("kretprobe", count_kretprobe, count_hit)
PROGRAM("fentry", count_fentry, count_hit)
PROGRAM("fexit", count_fexit, count_hit)
PROGRAM("tracepoint", count_tracepoint, count_hit)
PROGRAM("raw_tracepoint", count_raw_tracepoint, count_hit)
PROGRAM("tp_btf", count_tp_btf, count_hit)
PROGRAM("kprobe.multi", count_multi, count_hit)
PROGRAM("uprobe", count_uprobe, count_hit)

PROGRAM("kprobe", time_kprobe, note_entry)
PROGRAM("kretprobe", time_kretprobe, note_return)
PROGRAM("fentry", time_fentry, note_entry)
PROGRAM("fexit", time_fexit, note_return)
