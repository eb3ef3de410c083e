#pragma once

// Code that must execute exact instructions, for the architecture that is being compiled for. Each provides
// these in tracegate::native, inline and without libc:
//
//   now, spin_until       the clock of a guest under `-icount shift=0`, which moves by one for each
//                         instruction and jumps over idle time
//   mark                  a nop that carries a number to the QEMU plugin
//   probed_work           the body of the function that uprobes are measured on
//   call, touch, run_on_stack, start_thread, page_size       for the programs that run without libc
//   chain_loop, kernel_like_loops                            for the wall clock's speed gauge
//
// The guest's init uses the clock, so a change to that costs every user a new boot.

#ifdef __x86_64__
#include "arch/x86_64/native.h"
#else
#error "tracegate has no code for this architecture"
#endif
