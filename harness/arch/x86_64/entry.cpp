// The first instructions of the archive's programs. sys/map_loader.cpp does the work, and the loader is then
// entered with the stack that the kernel made.

asm(R"(
  .pushsection .text
  .globl tracegate_entry
  .type tracegate_entry, @function
tracegate_entry:
  mov %rsp, %rdi
  lea __ehdr_start(%rip), %rsi
  lea _start(%rip), %rdx
  call tracegate_map_loader
  jmp *%rax
  .size tracegate_entry, . - tracegate_entry
  .popsection
)");
