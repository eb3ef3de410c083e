#include "sys/elf_file.h"

#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <set>
#include <tuple>

#include "arch/architecture.h"

namespace tracegate {
namespace {

std::vector<GElf_Phdr> segment_headers(Elf* elf, GElf_Word kind) {
  std::vector<GElf_Phdr> found;
  std::size_t count = 0;
  elf_getphdrnum(elf, &count);
  for (std::size_t i = 0; i < count; ++i) {
    GElf_Phdr header{};
    if (gelf_getphdr(elf, static_cast<int>(i), &header) != nullptr && header.p_type == kind)
      found.push_back(header);
  }
  return found;
}

std::vector<Elf_Data*> segments(Elf* elf, GElf_Word kind, Elf_Type as) {
  std::vector<Elf_Data*> found;
  for (const GElf_Phdr& header : segment_headers(elf, kind)) {
    Elf_Data* const data =
        elf_getdata_rawchunk(elf, static_cast<std::int64_t>(header.p_offset), header.p_filesz, as);
    if (data != nullptr) found.push_back(data);
  }
  return found;
}

struct Section {
  Elf_Scn* handle = nullptr;
  GElf_Shdr header{};
  std::string_view name;

  // Null if the file has no bytes for it.
  Elf_Data* data() const {
    Elf_Data* const found = elf_getdata(handle, nullptr);
    return found != nullptr && found->d_buf != nullptr ? found : nullptr;
  }
};

// Indexed as in the file.
std::vector<Section> sections(Elf* elf) {
  std::size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  std::vector<Section> all(1);
  for (Elf_Scn* handle = nullptr; (handle = elf_nextscn(elf, handle)) != nullptr;) {
    Section& section = all.emplace_back(Section{handle});
    gelf_getshdr(handle, &section.header);
    if (const char* const name = elf_strptr(elf, names, section.header.sh_name)) section.name = name;
  }
  return all;
}

// An empty one if there is none.
Section find_section(Elf* elf, std::string_view name) {
  for (const Section& section : sections(elf)) {
    if (section.name == name) return section;
  }
  return {};
}

struct Note {
  std::string_view owner;
  unsigned type = 0;
  std::string_view contents;
};

std::vector<Note> notes_in(Elf_Data* data) {
  std::vector<Note> notes;
  GElf_Nhdr note{};
  std::size_t name = 0;
  std::size_t contents = 0;
  for (std::size_t next = 0; (next = gelf_getnote(data, next, &note, &name, &contents)) != 0;) {
    const char* const bytes = static_cast<const char*>(data->d_buf);
    notes.push_back({{bytes + name, strnlen(bytes + name, note.n_namesz)},
                     note.n_type,
                     {bytes + contents, note.n_descsz}});
  }
  return notes;
}

std::uint64_t offset_of_address(const std::vector<GElf_Phdr>& loaded, std::uint64_t address) {
  for (const GElf_Phdr& segment : loaded) {
    if (address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return 0;
}

struct Definition {
  std::string_view name;
  GElf_Sym entry{};
  bool is_old_version = false;
};

void add_definitions(std::vector<Definition>& definitions, Elf* elf, const Section& table) {
  constexpr GElf_Versym hidden = 0x8000;
  Elf_Data* const data = table.data();
  Elf_Data* const versions =
      table.header.sh_type == SHT_DYNSYM ? find_section(elf, ".gnu.version").data() : nullptr;
  GElf_Sym entry{};
  for (int i = 0; gelf_getsym(data, i, &entry) != nullptr; ++i) {
    if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS) continue;
    const char* const text = elf_strptr(elf, table.header.sh_link, entry.st_name);
    if (text == nullptr || *text == '\0' || GELF_ST_TYPE(entry.st_info) == STT_SECTION) continue;
    // .symtab spells versions out: "memcpy@@GLIBC_2.14" is the default and "memcpy@GLIBC_2.2.5" is not.
    const std::string_view name = text;
    const std::size_t at = name.find('@');
    GElf_Versym version = 0;
    gelf_getversym(versions, i, &version);
    const bool is_old = (version & hidden) != 0 || (at != name.npos && name.substr(at, 2) != "@@");
    definitions.push_back({name.substr(0, at), entry, is_old});
  }
}

// Three addresses (the marker, .stapsdt.base, the semaphore), then the provider, name and arguments.
std::optional<UsdtMarker> parse_marker(std::string_view note, std::size_t address_size, const Section& base,
                                       const std::vector<GElf_Phdr>& loaded) {
  if (note.size() <= 3 * address_size) return std::nullopt;
  const auto address = [&](std::size_t index) {
    std::uint64_t value = 0;
    std::memcpy(&value, note.data() + index * address_size, address_size);
    return value;
  };
  const std::string_view texts = note.substr(3 * address_size);
  const std::size_t provider_end = texts.find('\0');
  if (provider_end == texts.npos) return std::nullopt;
  const std::string_view rest = texts.substr(provider_end + 1);
  // Prelinking moves the sections and leaves the notes as they were.
  const std::uint64_t shift =
      base.handle != nullptr && address(1) != 0 ? base.header.sh_addr - address(1) : 0;
  return UsdtMarker{.provider = std::string(texts.substr(0, provider_end)),
                    .name = std::string(rest.substr(0, rest.find('\0'))),
                    .file_offset = offset_of_address(loaded, address(0) + shift),
                    .semaphore_offset = address(2) == 0 ? 0 : offset_of_address(loaded, address(2) + shift)};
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

std::optional<ElfFile> ElfFile::from_memory(std::string contents) {
  elf_version(EV_CURRENT);
  ElfFile file;
  file.memory_ = std::make_unique<std::string>(std::move(contents));
  file.elf_.reset(elf_memory(file.memory_->data(), file.memory_->size()));
  if (!file.elf_ || elf_kind(file.elf_.get()) != ELF_K_ELF) return std::nullopt;
  return file;
}

const Architecture* ElfFile::architecture() const {
  GElf_Ehdr header{};
  return gelf_getehdr(elf_.get(), &header) == nullptr ? nullptr : architecture_of_elf(header.e_machine);
}

// By its segments, since a program need have no sections.
Strings ElfFile::dynamic_texts(std::int64_t tag) const {
  std::vector<std::uint64_t> offsets;
  std::uint64_t table = 0;
  for (Elf_Data* data : segments(elf_.get(), PT_DYNAMIC, ELF_T_DYN)) {
    GElf_Dyn entry{};
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
      if (entry.d_tag == tag) offsets.push_back(entry.d_un.d_val);
      if (entry.d_tag == DT_STRTAB) table = entry.d_un.d_ptr;
    }
  }
  Strings texts;
  for (const GElf_Phdr& segment : segment_headers(elf_.get(), PT_LOAD)) {
    if (table - segment.p_vaddr >= segment.p_filesz) continue;
    for (const std::uint64_t offset : offsets) {
      const std::uint64_t within = table - segment.p_vaddr + offset;
      const std::uint64_t size = std::min<std::uint64_t>(segment.p_filesz - within, PATH_MAX);
      const Elf_Data* const data = elf_getdata_rawchunk(
          elf_.get(), static_cast<std::int64_t>(segment.p_offset + within), size, ELF_T_BYTE);
      if (data == nullptr) continue;
      const auto* const text = static_cast<const char*>(data->d_buf);
      texts.emplace_back(text, strnlen(text, data->d_size));
    }
  }
  return texts;
}

Strings ElfFile::needed() const {
  return dynamic_texts(DT_NEEDED);
}

Strings ElfFile::run_path() const {
  return split(join(dynamic_texts(DT_RPATH), ":") + ":" + join(dynamic_texts(DT_RUNPATH), ":"), ":");
}

std::string ElfFile::interpreter() const {
  const std::vector<Elf_Data*> found = segments(elf_.get(), PT_INTERP, ELF_T_BYTE);
  if (found.empty() || found[0]->d_size == 0) return "";
  const auto* const text = static_cast<const char*>(found[0]->d_buf);
  return {text, strnlen(text, found[0]->d_size)};
}

bool ElfFile::has_note(std::string_view owner, unsigned type) const {
  for (Elf_Data* data : segments(elf_.get(), PT_NOTE, ELF_T_NHDR)) {
    for (const Note& note : notes_in(data)) {
      if (note.type == type && note.owner == owner) return true;
    }
  }
  return false;
}

std::vector<ElfSymbol> ElfFile::symbols() const {
  const std::vector<Section> all = sections(elf_.get());
  std::vector<Definition> definitions;
  // What is exported comes before a local symbol of the same name.
  for (const GElf_Word kind : {SHT_DYNSYM, SHT_SYMTAB}) {
    for (const Section& section : all) {
      if (section.header.sh_type == kind) add_definitions(definitions, elf_.get(), section);
    }
  }
  std::stable_partition(definitions.begin(), definitions.end(),
                        [](const Definition& definition) { return !definition.is_old_version; });

  const std::vector<GElf_Phdr> loaded = segment_headers(elf_.get(), PT_LOAD);
  const auto offset_of = [&](const GElf_Sym& entry) -> std::uint64_t {
    if (GELF_ST_TYPE(entry.st_info) == STT_TLS) return 0;
    if (!loaded.empty()) return offset_of_address(loaded, entry.st_value);
    // In an object file or a module, values count from the start of their section.
    if (entry.st_shndx >= all.size() || all[entry.st_shndx].header.sh_type == SHT_NOBITS) return 0;
    return all[entry.st_shndx].header.sh_offset + entry.st_value;
  };
  std::set<std::tuple<GElf_Addr, GElf_Section, std::string_view>> seen;
  std::vector<ElfSymbol> symbols;
  for (const auto& [name, entry, is_old_version] : definitions) {
    if (!seen.emplace(entry.st_value, entry.st_shndx, name).second) continue;
    const unsigned type = GELF_ST_TYPE(entry.st_info);
    symbols.push_back({.name = std::string(name),
                       .file_offset = offset_of(entry),
                       .size = entry.st_size,
                       .is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
                       .is_indirect = type == STT_GNU_IFUNC});
  }
  return symbols;
}

std::vector<UsdtMarker> ElfFile::usdt_markers() const {
  constexpr unsigned marker_note = 3;
  const std::size_t address_size = gelf_getclass(elf_.get()) == ELFCLASS32 ? 4 : 8;
  const Section base = find_section(elf_.get(), ".stapsdt.base");
  const std::vector<GElf_Phdr> loaded = segment_headers(elf_.get(), PT_LOAD);
  std::vector<UsdtMarker> markers;
  for (const Note& note : notes_in(find_section(elf_.get(), ".note.stapsdt").data())) {
    if (note.type != marker_note || note.owner != "stapsdt") continue;
    // The linker keeps the notes of code that it discards.
    const auto marker = parse_marker(note.contents, address_size, base, loaded);
    if (marker && marker->file_offset != 0) markers.push_back(*marker);
  }
  return markers;
}

std::string ElfFile::section(std::string_view name) const {
  const Elf_Data* const data = find_section(elf_.get(), name).data();
  return data == nullptr ? "" : std::string(static_cast<const char*>(data->d_buf), data->d_size);
}

bool ElfFile::has_dwarf() const {
  return std::ranges::any_of(sections(elf_.get()), [](const Section& section) {
    return (section.name == ".debug_info" || section.name == ".zdebug_info") &&
           section.header.sh_type != SHT_NOBITS && section.header.sh_size > 0;
  });
}

}  // namespace tracegate
