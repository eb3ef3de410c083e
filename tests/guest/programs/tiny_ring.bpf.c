// A ring that is smaller than its record.

#define RING_BYTES 4096
#define RECORD_BYTES 5000
#include "ring.bpf.c"  // NOLINT(bugprone-suspicious-include)
