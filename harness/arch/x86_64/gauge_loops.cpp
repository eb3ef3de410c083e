// The loops that native.h declares.

asm(R"(
  .pushsection .text
  .globl tracegate_chain_loop, tracegate_flags_loop, tracegate_locked_loop, tracegate_long_loop
  .p2align 12
tracegate_chain_loop:
  movabs $0x9e3779b97f4a7c15, %rcx
  mov $1, %eax
  .p2align 6
1:
  imul %rcx, %rax
  mov %rax, %rdx
  shr $29, %rdx
  xor %rdx, %rax
  dec %rdi
  jnz 1b
  ret

  .p2align 6
tracegate_flags_loop:
  pushf
  popf
  dec %rdi
  jnz tracegate_flags_loop
  ret

  .p2align 6
tracegate_locked_loop:
  lock incq (%rsi)
  dec %rdi
  jnz tracegate_locked_loop
  ret

  .p2align 12
tracegate_long_loop:
  .rept 2048
  add $0x12345678, %rax
  xor 8(%rsi), %rdx
  lea 0x1234(%rcx,%r8), %rcx
  mov %r8, 16(%rsi)
  .endr
  dec %rdi
  jnz tracegate_long_loop
  ret
  .popsection
)");
