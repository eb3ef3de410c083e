// The first instructions of the archive's programs. sys/map_loader.cpp does the work, and the loader is then
// entered with the stack that the kernel made.

asm(R"(
  .pushsection .text
  .globl tracegate_entry
  .type tracegate_entry, %function
tracegate_entry:
  mov x0, sp
  adrp x1, __ehdr_start
  add x1, x1, :lo12:__ehdr_start
  adrp x2, _start
  add x2, x2, :lo12:_start
  adr x3, .Lloader_name
  bl tracegate_map_loader
  br x0
  .size tracegate_entry, . - tracegate_entry
.Lloader_name:
  .asciz "ld-linux-aarch64.so.1"
  .popsection
)");
