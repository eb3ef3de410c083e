#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace tracegate {

struct SymbolPlace {
  std::string name;
  std::uint64_t offset = 0;
};

// The running kernel's symbol table, read on first use.
class KernelSymbols {
 public:
  // Producing /proc/kallsyms takes seconds under emulation, so a guest's snapshot holds a copy.
  explicit KernelSymbols(std::string saved_copy = "") : saved_copy_(std::move(saved_copy)) {}

  // The symbol that holds the address, or the address in hex.
  std::string name_at(std::uint64_t address);
  // As a profile names it.
  std::optional<std::string> function_at(std::uint64_t address);
  // Throws Unsupported if the kernel hides them from this process.
  void require_addresses();
  bool has(std::string_view name);
  // These two look only among the kernel's own symbols, and not the modules'.
  std::optional<std::uint64_t> address_of(std::string_view name);
  std::optional<SymbolPlace> place_of(std::uint64_t address);
  // A function may have several names, of which ftrace knows only this one. Nothing if there is no such
  // symbol.
  std::optional<std::string> usual_name(std::string_view name);
  // "the kernel has no function 'x'", with the likeliest name if there is one.
  std::string describe_missing(std::string_view name);

 private:
  const std::string& table();

  std::string saved_copy_;
  std::optional<std::string> table_;
};

// The symbol that holds `address`, in text of the form of /proc/kallsyms.
std::optional<std::string> find_symbol(std::string_view table, std::uint64_t address);
// The same, as a profile names it.
std::optional<std::string> find_kernel_function(std::string_view table, std::uint64_t address);

// Whether a call of a function arrives there. A direct one may skip the landing pad for indirect ones.
bool starts_function(std::string_view table, std::uint64_t address);

}  // namespace tracegate
