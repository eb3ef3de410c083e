#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"
#include "base/files.h"
#include "model/trial.h"
#include "sys/btf.h"

namespace tracegate {

struct KernelSymbol {
  std::uint64_t address = 0;  // 0 if we may not see it
  char type = '?';
  std::string name;
  std::string module;

  bool is_function() const;
};

// What one kernel has, from its own files. Probes are resolved against it and hints are drawn from it.
class KernelFacts {
 public:
  // `symbols_file` is /proc/kallsyms or a copy of it.
  static std::vector<Fetch> files_needed(const std::string& symbols_file);
  // The contents of those files, in order; empty where the kernel has none.
  explicit KernelFacts(const Strings& contents);

  std::string label;
  std::string release;
  fs::path debug_image;  // a vmlinux with DWARF, if there is one
  // The file of this machine that holds what the kernel's has at a path.
  std::function<fs::path(const fs::path&)> file_here = std::identity();

  Strings events;  // "system/name"
  Strings tracers;
  Strings files;  // at the top of tracefs, and "options/NAME"
  Strings blacklist;
  std::string readme;    // tracefs describes its syntax there, feature by feature
  std::string lockdown;  // the mode, if there is one

  // By address.
  const std::vector<KernelSymbol>& symbols() const { return symbols_; }
  std::vector<const KernelSymbol*> named(std::string_view name) const;
  bool has_function(std::string_view name) const;
  // What the compiler made of it: NAME.isra.0, NAME.constprop.0, NAME.part.0.
  Strings clones_of(std::string_view name) const;
  const KernelSymbol* symbol_at(std::uint64_t address) const;

  // By the names of its system calls.
  const Architecture& architecture() const;
  const Btf* btf() const { return btf_ ? &*btf_ : nullptr; }
  // Where to get the kernel's DWARF.
  std::string dwarf_remedy() const;

 private:
  std::vector<std::uint32_t>::const_iterator first_from(std::string_view name) const;

  std::vector<KernelSymbol> symbols_;
  std::vector<std::uint32_t> by_name_;
  std::optional<Btf> btf_;
};

// A kernel together with the modules that are loaded for one probe.
struct KernelView {
  const KernelFacts& facts;
  std::map<std::string, Strings> module_symbols;
  std::vector<Btf> module_types;

  bool has_function(std::string_view name) const;
  // The kernel's and the modules', each once, for which `wanted` holds.
  template <typename Wanted>
  Strings functions(Wanted wanted) const {
    Strings names;
    for (const KernelSymbol& symbol : facts.symbols()) {
      if (symbol.is_function() && wanted(symbol.name)) names.push_back(symbol.name);
    }
    for (const auto& [module, symbols] : module_symbols) {
      std::copy_if(symbols.begin(), symbols.end(), std::back_inserter(names), wanted);
    }
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }
  std::optional<BtfType> prototype(const std::string& function) const;
  std::optional<BtfType> tracepoint(const std::string& name) const;
  std::optional<BtfType> record(const std::string& name) const;
};

}  // namespace tracegate
