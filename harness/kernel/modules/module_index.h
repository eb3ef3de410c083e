#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "kernel/modules/module_source.h"
#include "sys/elf_file.h"

namespace tracegate {

// One text for each module, by name.
using ModuleTable = std::map<std::string, std::string, std::less<>>;

// The form that the cache keeps. Parsing gives nothing for text that is damaged.
std::string table_to_text(const ModuleTable& table);
std::optional<ModuleTable> table_from_text(std::string_view text);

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
