// The loops that native.h declares. Multiplication is left out of the chain, as its latency differs by core.

asm(R"(
  .pushsection .text
  .globl tracegate_chain_loop, tracegate_flags_loop, tracegate_locked_loop, tracegate_long_loop
  .p2align 12
tracegate_chain_loop:
  mov x2, 1
  mov x3, 0x7c15
  .p2align 6
1:
  add x2, x2, x3
  ror x2, x2, 29
  eor x2, x2, x3
  subs x0, x0, 1
  b.ne 1b
  ret

  .p2align 6
tracegate_flags_loop:
  isb
  subs x0, x0, 1
  b.ne tracegate_flags_loop
  ret

  .p2align 6
tracegate_locked_loop:
  ldaxr x2, [x1]
  add x2, x2, 1
  stlxr w3, x2, [x1]
  subs x0, x0, 1
  b.ne tracegate_locked_loop
  ret

  .p2align 12
tracegate_long_loop:
  .rept 2048
  add x2, x2, 0x678
  ldr x3, [x1, 8]
  add x4, x4, x5
  str x5, [x1, 16]
  .endr
  subs x0, x0, 1
  b.ne tracegate_long_loop
  ret
  .popsection
)");
