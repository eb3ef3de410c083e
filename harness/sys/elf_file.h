#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

struct Elf;

namespace tracegate {

struct Architecture;

struct ElfSymbol {
  std::string name;               // without a version
  std::uint64_t file_offset = 0;  // as a uprobe takes it; 0 if the file has no bytes for it, as in .bss
  std::uint64_t size = 0;
  bool is_function = false;
  bool is_indirect = false;  // an IFUNC: a function that runs once, to choose the real one
};

struct UsdtMarker {
  std::string provider;
  std::string name;
  std::uint64_t file_offset = 0;
  std::uint64_t semaphore_offset = 0;  // in the file; 0 if it has none
};

// One thread at a time may use it: libelf reads on demand.
class ElfFile {
 public:
  // Nothing if the file is not ELF.
  static std::optional<ElfFile> open(const std::string& path);
  static std::optional<ElfFile> from_memory(std::string contents);

  // Null if it is for neither of those that we know.
  const Architecture* architecture() const;
  // The shared libraries that it names, and the folders in which it wants them looked for.
  std::vector<std::string> needed() const;
  std::vector<std::string> run_path() const;
  // The dynamic loader that it asks for, or "".
  std::string interpreter() const;
  bool has_note(std::string_view owner, unsigned type) const;

  // What .symtab and .dynsym define, each once. Of those that share a name, the default version is first.
  std::vector<ElfSymbol> symbols() const;
  // One for each place: a marker may have several.
  std::vector<UsdtMarker> usdt_markers() const;
  // Its bytes; empty if there is no such section.
  std::string section(std::string_view name) const;
  bool has_dwarf() const;

 private:
  struct Closer {
    void operator()(Elf* elf) const;
  };

  std::vector<std::string> dynamic_texts(std::int64_t tag) const;

  Fd file_;
  std::unique_ptr<std::string> memory_;  // libelf points into it, so it must not move
  std::unique_ptr<Elf, Closer> elf_;
};

}  // namespace tracegate
