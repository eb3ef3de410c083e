#include "target/remote/programs.h"

#include <elf.h>
#include <gnu/libc-version.h>

#include <cstring>

#include "base/error.h"
#include "sys/elf_file.h"
#include "sys/machine.h"
#include "target/bundle.h"

namespace tracegate {
namespace {

// The programs are linked to look here first.
constexpr const char* carried_folder = "carried/";

bool can_run_our_programs(std::string_view libc) {
  const Strings words = split(libc);
  return words.size() == 2 && words[0] == "glibc" &&
         strverscmp(words[1].c_str(), gnu_get_libc_version()) >= 0;
}

bool is_of_libc(const std::string& name) {
  const std::string stem = name.substr(0, name.find('.'));
  return stem.starts_with("ld-linux") || is_one_of(stem, {"libc", "libm", "libdl", "libpthread", "librt"});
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

}  // namespace

std::map<std::string, std::string> remote_programs(const fs::path& folder, std::string_view libc) {
  const bool brings_libc = !can_run_our_programs(libc);
  std::map<std::string, std::string> files;
  for (const char* const name : {"tracegate-relay", "tracegate-agent", "tracegate-workload",
                                 "tracegate-stimulus", "tracegate-bare", "tracegate-exit"}) {
    const fs::path program = helper_program(name);
    files[name] = read_file(program);
    const fs::path loader = ElfFile::open(program).value().interpreter();
    if (loader.empty()) continue;
    if (brings_libc) files[name] = with_loader(files[name], folder / carried_folder / loader.filename());
    for (const fs::path& library : libraries_of(program)) {
      const std::string file = library.filename();
      if ((brings_libc || !is_of_libc(file)) && !files.contains(carried_folder + file))
        files[carried_folder + file] = read_file(library);
    }
  }
  return files;
}

}  // namespace tracegate
