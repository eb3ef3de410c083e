// The kernel finds a program's dynamic loader by a fixed path, which an archive that may lie anywhere cannot
// give. So the archive's programs name none, and start here: this maps the loader that lies beside them, as
// the kernel would have. A wrapper that ran the loader as a command would be simpler, but the process would
// then have the loader's name and /proc/PID/exe, by which tracers and tracegate itself know it.
//
// Nothing is relocated yet, so this code can call no library and read no pointer from its own data.

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>

#include "arch/native.h"
#include "sys/carried.h"

// NOLINTBEGIN(modernize-avoid-c-arrays,performance-no-int-to-ptr): there is no library
namespace tracegate {
namespace {

using native::call;
using native::page_size;
using Address = std::uint64_t;

constexpr unsigned most_segments = 32;

// The loader keeps pointers to both.
char loader_path[PATH_MAX + 64];
Elf64_Phdr program_segments[most_segments + 2];

Address address_of(const void* pointer) {
  return reinterpret_cast<Address>(pointer);
}

[[noreturn]] void give_up(const char* problem, const char* subject = "") {
  const auto print = [](const char* text) {
    for (; *text != '\0'; ++text) call(SYS_write, 2, address_of(text), 1);
  };
  print("tracegate: ");
  print(problem);
  print(subject);
  print("\n");
  // The status of a run that is incomplete.
  for (;;) call(SYS_exit_group, 3);
}

void find_loader(const char* name) {
  const std::int64_t size =
      call(SYS_readlinkat, AT_FDCWD, address_of("/proc/self/exe"), address_of(loader_path), PATH_MAX);
  if (size <= 0) give_up("cannot find its own folder, since /proc is not mounted");
  char* end = loader_path + size;
  while (end > loader_path && end[-1] != '/') --end;
  const auto append = [&](const char* text) {
    while (*text != '\0') *end++ = *text++;
  };
  append(carried_folder);
  append("/");
  append(name);
  *end = '\0';
}

Address must(std::int64_t result) {
  if (result < 0)
    give_up("the archive must stay whole, and may be moved only as one; cannot load ", loader_path);
  return result;
}

void map_segment(Address file, const Elf64_Phdr& segment, Address base) {
  const Address lead = segment.p_vaddr % page_size;
  const Address start = base + segment.p_vaddr;
  const bool is_writable = (segment.p_flags & PF_W) != 0;
  const int access =
      PROT_READ | (is_writable ? PROT_WRITE : 0) | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  must(call(SYS_mmap, start - lead, lead + segment.p_filesz, access, MAP_PRIVATE | MAP_FIXED, file,
            segment.p_offset - lead));
  // Variables that start as zero share their first page with other bytes of the file.
  for (Address byte = start + segment.p_filesz; is_writable && byte % page_size != 0; ++byte)
    *reinterpret_cast<volatile char*>(byte) = 0;
}

struct Loader {
  Address base;
  Address entry;
};

Loader map_loader() {
  const Address file = must(call(SYS_openat, AT_FDCWD, address_of(loader_path), O_RDONLY));
  static struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[most_segments];
  } head;
  const bool is_whole = must(call(SYS_read, file, address_of(&head), sizeof head)) == sizeof head;
  if (!is_whole || head.header.e_phoff != sizeof head.header || head.header.e_phnum > most_segments)
    give_up("this file of the archive is damaged: ", loader_path);

  Address size = 0;
  for (unsigned i = 0; i < head.header.e_phnum; ++i) {
    if (head.segments[i].p_type == PT_LOAD) size = head.segments[i].p_vaddr + head.segments[i].p_memsz;
  }
  // What no part of the file replaces stays as the rest of the zeroed variables.
  const Address base = must(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  for (unsigned i = 0; i < head.header.e_phnum; ++i) {
    if (head.segments[i].p_type == PT_LOAD) map_segment(file, head.segments[i], base);
  }
  call(SYS_close, file);
  return {base, base + head.header.e_entry};
}

// The loader learns from PT_PHDR where the program lies, and from PT_INTERP its own name. The linker writes
// neither for a program that names no loader. Returns the number of segments.
unsigned describe_program(const Elf64_Ehdr& program) {
  if (program.e_phnum > most_segments) give_up("the program has too many segments");
  const Address base = address_of(&program);
  program_segments[0].p_type = PT_PHDR;
  program_segments[0].p_vaddr = address_of(program_segments) - base;
  program_segments[1].p_type = PT_INTERP;
  program_segments[1].p_vaddr = address_of(loader_path) - base;
  const auto* const linked = reinterpret_cast<const Elf64_Phdr*>(base + program.e_phoff);
  unsigned count = 2;
  for (unsigned i = 0; i < program.e_phnum; ++i) {
    if (linked[i].p_type != PT_PHDR) program_segments[count++] = linked[i];
  }
  return count;
}

// The stack holds the count of arguments, then they and the environment, each ended by a null, and then this.
Elf64_auxv_t* auxiliary_vector(Address* stack) {
  Address* word = stack + 1 + stack[0] + 1;
  while (*word != 0) ++word;
  return reinterpret_cast<Elf64_auxv_t*>(word + 1);
}

}  // namespace

// Returns the loader's entry point. `start` is where the loader is to enter the program.
extern "C" Address tracegate_map_loader(Address* stack, const Elf64_Ehdr* program, Address start,
                                        const char* loader_name) {
  Elf64_auxv_t* const facts = auxiliary_vector(stack);
  for (const Elf64_auxv_t* fact = facts; fact->a_type != AT_NULL; ++fact) {
    // With a hard link to the program, anyone could choose the loader that gets its privileges.
    if (fact->a_type == AT_SECURE && fact->a_un.a_val != 0)
      give_up("the archive's programs cannot be setuid or have file capabilities; use sudo");
  }
  find_loader(loader_name);
  const Loader loader = map_loader();
  const unsigned segments = describe_program(*program);
  for (Elf64_auxv_t* fact = facts; fact->a_type != AT_NULL; ++fact) {
    if (fact->a_type == AT_BASE) fact->a_un.a_val = loader.base;
    if (fact->a_type == AT_ENTRY) fact->a_un.a_val = start;
    if (fact->a_type == AT_PHDR) fact->a_un.a_val = address_of(program_segments);
    if (fact->a_type == AT_PHNUM) fact->a_un.a_val = segments;
  }
  return loader.entry;
}

}  // namespace tracegate
// NOLINTEND(modernize-avoid-c-arrays,performance-no-int-to-ptr)
