#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/text.h"
#include "kernel/modules/module_source.h"
#include "sys/elf_file.h"

namespace tracegate {

// One text for each module, by name.
using ModuleTable = std::map<std::string, std::string, std::less<>>;

struct ModuleIndex {
  ModuleTable places;
  std::optional<ModuleTable> symbols;  // with a space before and after each
};

// Reads the source once, on all cores. Symbols that are not needed are still gathered from a package of
// plain modules, which must be decoded in full either way.
ModuleIndex index_modules(const ModuleSource& source, bool needs_symbols, bool is_package);

// The functions and __tracepoint_ symbols of a module, sorted.
Strings probe_symbols(const ElfFile& module);

}  // namespace tracegate
