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
  lea .Lloader_name(%rip), %rcx
  call tracegate_map_loader
  jmp *%rax
  .size tracegate_entry, . - tracegate_entry
.Lloader_name:
  .asciz "ld-linux-x86-64.so.2"
  .popsection
)");
