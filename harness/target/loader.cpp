#include "target/loader.h"

#include <elf.h>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/text.h"
#include "sys/carried.h"
#include "sys/elf_file.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Our own program comes last, since in the archive it names no loader.
fs::path system_loader() {
  for (const char* const program : {"/bin/sh", "/usr/bin/env", "/proc/self/exe"}) {
    const auto elf = fs::exists(program) ? ElfFile::open(program) : std::nullopt;
    if (elf && !elf->interpreter().empty()) return elf->interpreter();
  }
  throw Error(
      "cannot list a program's libraries, since neither /bin/sh nor /usr/bin/env names a dynamic loader");
}

// Of one of our programs for another architecture, whose loader does not run here.
std::vector<fs::path> libraries_beside(const fs::path& program) {
  std::vector<fs::path> found{program};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const std::string& name : ElfFile::open(found[next]).value().needed()) {
      const fs::path library = program.parent_path() / carried_folder / name;
      if (std::ranges::count(found, library) == 0) found.push_back(library);
    }
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace

fs::path ordinary_form(const fs::path& file) {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path ordinary = programs / carried_folder / file.filename();
  return file.parent_path() == programs && fs::exists(ordinary) ? ordinary : file;
}

// A loader that we trust lists them without running any of the file's own code.
std::vector<fs::path> libraries_of(const fs::path& file) {
  if (ElfFile::open(file).value().architecture() != &native_architecture()) return libraries_beside(file);
  std::vector<fs::path> libraries;
  const fs::path ordinary = ordinary_form(file);
  const fs::path loader =
      ordinary == file
          ? system_loader()
          : ordinary.parent_path() / fs::path(ElfFile::open(ordinary).value().interpreter()).filename();
  const Captured listed = capture({.command = {loader, "--list", file}}, 30s);
  // "\tlibc.so.6 => /lib/x86_64-linux-gnu/libc.so.6 (0x00007f...)"
  for (const std::string& line : split(listed.output, "\n")) {
    const std::size_t start = contains(line, " => ") ? line.find(" => ") + 4 : 1;
    const fs::path library = line.substr(start, line.rfind(" (0x") - start);
    if (library.has_parent_path() && fs::exists(library)) libraries.push_back(library);
  }
  return libraries;
}

// The kernel reads the loader's path from the file, so a longer one can go at the end. Starting the loader by
// hand instead would make it the program's /proc/self/exe.
std::string with_loader(std::string program, const std::string& loader) {
  Elf64_Ehdr header{};
  program.copy(reinterpret_cast<char*>(&header), sizeof header);
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const std::size_t at = header.e_phoff + i * header.e_phentsize;
    Elf64_Phdr segment{};
    program.copy(reinterpret_cast<char*>(&segment), sizeof segment, at);
    if (segment.p_type != PT_INTERP) continue;
    segment.p_offset = program.size();
    segment.p_filesz = loader.size() + 1;
    program.replace(at, sizeof segment, reinterpret_cast<const char*>(&segment), sizeof segment);
    program.append(loader.c_str(), loader.size() + 1);
  }
  return program;
}

}  // namespace tracegate
