/* For the programs that run without libc. What the kernel does to fork or exec one depends on how it is laid
   out, so that is the same from every compiler and linker: one segment, of one size. */
ENTRY(_start)
PHDRS {
  code PT_LOAD FILEHDR PHDRS FLAGS(5);
  stack PT_GNU_STACK FLAGS(6);
}
SECTIONS {
  . = 0x400000 + SIZEOF_HEADERS;
  .text : { *(.text .text.* .rodata .rodata.*) } :code
  ASSERT(. < 0x408000, "the program has outgrown its segment")
  .padding : { BYTE(0) . = ALIGN(0x8000); } :code
  .data : { *(.data .data.* .bss .bss.*) }
  ASSERT(SIZEOF(.data) == 0, "the program must keep its variables on the stack")
  /DISCARD/ : { *(.note .note.* .eh_frame .comment) }
}
