#include "sys/elf_file.h"

#include <fcntl.h>
#include <gelf.h>

#include <cstring>
#include <vector>

namespace tracegate {
namespace {

std::vector<Elf_Data*> segments(Elf* elf, GElf_Word kind, Elf_Type as) {
  std::vector<Elf_Data*> found;
  std::size_t count = 0;
  elf_getphdrnum(elf, &count);
  for (int i = 0; i < static_cast<int>(count); ++i) {
    GElf_Phdr header{};
    if (gelf_getphdr(elf, i, &header) == nullptr || header.p_type != kind) continue;
    Elf_Data* const data =
        elf_getdata_rawchunk(elf, static_cast<std::int64_t>(header.p_offset), header.p_filesz, as);
    if (data != nullptr) found.push_back(data);
  }
  return found;
}

}  // namespace

void ElfFile::Closer::operator()(Elf* elf) const {
  elf_end(elf);
}

std::optional<ElfFile> ElfFile::open(const std::string& path) {
  elf_version(EV_CURRENT);
  ElfFile file;
  file.file_ = Fd::open(path, O_RDONLY | O_NONBLOCK);
  file.elf_.reset(elf_begin(file.file_.get(), ELF_C_READ, nullptr));
  if (!file.elf_ || elf_kind(file.elf_.get()) != ELF_K_ELF) return std::nullopt;
  return file;
}

bool ElfFile::is_dynamic() const {
  GElf_Ehdr header{};
  if (gelf_getehdr(elf_.get(), &header) == nullptr || header.e_machine != EM_X86_64) return false;
  for (Elf_Data* data : segments(elf_.get(), PT_DYNAMIC, ELF_T_DYN)) {
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == DT_NEEDED) return true;
    }
  }
  return false;
}

std::string ElfFile::interpreter() const {
  const std::vector<Elf_Data*> found = segments(elf_.get(), PT_INTERP, ELF_T_BYTE);
  if (found.empty() || found[0]->d_size == 0) return "";
  const auto* const text = static_cast<const char*>(found[0]->d_buf);
  return {text, strnlen(text, found[0]->d_size)};
}

bool ElfFile::has_note(std::string_view owner, unsigned type) const {
  for (Elf_Data* data : segments(elf_.get(), PT_NOTE, ELF_T_NHDR)) {
    GElf_Nhdr note{};
    std::size_t name = 0;
    std::size_t contents = 0;
    for (std::size_t next = 0; (next = gelf_getnote(data, next, &note, &name, &contents)) != 0;) {
      const char* const text = static_cast<const char*>(data->d_buf) + name;
      if (note.n_type == type && std::string_view(text, strnlen(text, note.n_namesz)) == owner) return true;
    }
  }
  return false;
}

}  // namespace tracegate
