// Shared by count.bpf.c and its loader.
#pragma once

#include <linux/types.h>

#define COUNT_PID_LIMIT (1 << 22)  // the most that kernel.pid_max can be
#define COUNT_BUCKETS 64

struct count_totals {
  __u64 hits;
  __u64 lost;
  // Bucket n holds latencies from 2^n to 2^(n+1) - 1 nanoseconds; bucket 0 also holds zero.
  __u64 bucket_hits[COUNT_BUCKETS];
  __u64 bucket_ns[COUNT_BUCKETS];
};

// What the streaming programs send for each hit.
struct count_record {
  __u64 time_ns;
  __u64 pid_tgid;
};
