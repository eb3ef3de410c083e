// A ring that no round can fill.

#define RING_BYTES (16 << 20)
#include "ring.bpf.c"  // NOLINT(bugprone-suspicious-include)
