// A ring that takes 15 of the 20 records of one call.

#define RING_BYTES 4096
#define RECORDS 20
#include "ring.bpf.c"  // NOLINT(bugprone-suspicious-include)
