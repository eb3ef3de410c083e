// The tests read this program's ELF files, and never run it.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): others choose these names

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

// The tests fill in the dependencies, and rename subject_function, to make modules that differ.
__attribute__((section(".modinfo"), used)) static const char info[] =
    "license=GPL\0depends=________________________________";
__attribute__((section(".BTF"), used)) static const char types[] = "some types";

__attribute__((section(".probes"))) unsigned short subject_step_semaphore = 0x5e3a;
int __tracepoint_subject_event = 1;
int zeroed_data;

// Its bytes are known, so an offset can be checked against the file.
__asm__(
    ".pushsection .text\n"
    ".globl subject_function\n"
    ".type subject_function, @function\n"
    "subject_function: movl $0x44434241, %eax; ret\n"
    ".size subject_function, . - subject_function\n"
    ".popsection");

__attribute__((used)) static int local_function(void) {
  return 1;
}

static int (*choose(void))(void) {
  return local_function;
}
int chosen_function(void) __attribute__((ifunc("choose")));

#ifdef VERSIONED
int old_form(void) {
  return 2;
}
int new_form(void) {
  return 3;
}
__asm__(".symver old_form, versioned@OLD\n.symver new_form, versioned@@NEW");
#endif

int main(void) {
  STAP_PROBE(subject, step);
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
