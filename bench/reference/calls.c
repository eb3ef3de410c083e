// bare-calls FUNCTION COUNT: calls a function. A uprobe treats the first instruction of each differently.

#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>

// The kernel has to single-step a lea, and emulates a push.
uint64_t starts_with_lea(uint64_t value);
uint64_t starts_with_push(uint64_t value);
__asm__(
    ".text\n"
    ".globl starts_with_lea\n .type starts_with_lea, @function\n"
    "starts_with_lea: lea 1(%rdi,%rdi,2), %rax\n ret\n"
    ".size starts_with_lea, . - starts_with_lea\n"
    ".globl starts_with_push\n .type starts_with_push, @function\n"
    "starts_with_push: push %rbp\n lea 1(%rdi,%rdi,2), %rax\n pop %rbp\n ret\n"
    ".size starts_with_push, . - starts_with_push\n");

static uint64_t starts_with_marker(uint64_t value) {
  STAP_PROBE1(bare, call, value);
  return 3 * value + 1;
}

int main(int argc, char** argv) {
  if (argc != 3) errx(2, "usage: bare-calls lea|push|marker COUNT");
  uint64_t (*function)(uint64_t) = starts_with_marker;
  if (strcmp(argv[1], "lea") == 0) function = starts_with_lea;
  if (strcmp(argv[1], "push") == 0) function = starts_with_push;
  uint64_t value = 0;
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) value = function(value);
  return 0;
}
