#include "tracer/user_place.h"

#include <fmt/format.h>

#include <set>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/programs.h"
#include "sys/carried.h"
#include "sys/elf_file.h"
#include "sys/function_names.h"

namespace tracegate {
namespace {

ElfFile open_binary(const fs::path& binary) {
  std::optional<ElfFile> elf = ElfFile::open(binary);
  if (!elf) {
    throw InputError(
        fmt::format("{} is not an ELF file; name the program or library to probe", binary.native()));
  }
  return std::move(*elf);
}

fs::path find_file(const std::string& name, const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_regular_file(folder / name, ignored)) return folder / name;
  if (const auto program = find_program(name, folder)) return *program;
  const std::string places =
      fmt::format("{0}:/usr/local/lib:/usr/lib/{1}:/lib/{1}:/usr/lib64:/lib64:/usr/lib:/lib",
                  environment_variable("LD_LIBRARY_PATH"), native_architecture().triplet);
  for (const fs::path place : contains(name, "/") ? Strings() : split(places, ":")) {
    if (fs::is_regular_file(place / name, ignored)) return place / name;
  }
  throw InputError(fmt::format("there is no program or library '{}' to put a uprobe on", name));
}

}  // namespace

fs::path find_binary(const std::string& name, const fs::path& folder) {
  fs::path binary = find_file(name, folder);
  open_binary(binary);
  return binary;
}

fs::path binary_to_probe(const std::string& name, const fs::path& program) {
  const fs::path carried = program.parent_path() / carried_folder / name;
  const bool is_carried = !contains(name, "/") && !fs::exists(name) && fs::exists(carried);
  return find_binary(is_carried ? carried.native() : name, fs::current_path());
}

std::string binary_to_carry(const std::string& name, const fs::path& folder) {
  const fs::path binary = find_binary(name, folder);
  return binary == folder / name ? name : binary.string();
}

std::vector<std::uint64_t> function_offsets(const fs::path& binary, const std::string& pattern) {
  const auto elf = ElfFile::open(binary);
  std::set<std::uint64_t> offsets;
  std::set<std::string> names;
  for (const ElfSymbol& symbol : elf ? elf->symbols() : std::vector<ElfSymbol>()) {
    // Of a name's versions the default comes first, and is the one that programs call.
    if (!matches_glob(symbol.name, pattern) || !names.insert(symbol.name).second) continue;
    if (symbol.is_function && !symbol.is_indirect) offsets.insert(symbol.file_offset);
  }
  return {offsets.begin(), offsets.end()};
}

std::vector<UserPlace> function_places(const fs::path& binary, const std::string& function) {
  const ElfFile elf = open_binary(binary);
  std::vector<UserPlace> places;
  for (const std::uint64_t offset : function_offsets(binary, function)) places.push_back({offset});
  if (!places.empty()) return places;

  // C++ functions may be named as in the source. The part that a compiler splits off is no entry.
  Strings names;
  std::set<std::uint64_t> offsets;
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (!symbol.is_function || contains(symbol.name, ".cold") || contains(symbol.name, ".part.")) continue;
    if (symbol.is_indirect && symbol.name == function) {
      throw Error(
          fmt::format("'{}' is an IFUNC: its symbol is the resolver, which runs once; probe the "
                      "implementation that this CPU selects",
                      function));
    }
    names.push_back(source_function(symbol.name));
    if (!symbol.is_indirect && matches_glob(names.back(), function) &&
        offsets.insert(symbol.file_offset).second) {
      places.push_back({symbol.file_offset});
    }
  }
  if (!places.empty()) return places;
  const auto near = nearest(function, names);
  throw Error(fmt::format(
      "{} has no function '{}'; {}", binary.native(), function,
      near ? fmt::format("did you mean '{}'?", *near)
           : "it may be stripped, or the function may be in a library, which must then be named"));
}

std::vector<UserPlace> marker_places(const fs::path& binary, const std::string& wanted) {
  std::vector<UserPlace> places;
  Strings names;
  for (const UsdtMarker& marker : open_binary(binary).usdt_markers()) {
    const std::string name = marker.provider + ":" + marker.name;
    add_once(names, name);
    if (name == wanted) places.push_back({marker.file_offset, marker.semaphore_offset});
  }
  if (!places.empty()) return places;
  throw Error(fmt::format("{} has no USDT marker '{}'; {}", binary.native(), wanted,
                          names.empty() ? "it has none at all" : suggest(wanted, names)));
}

}  // namespace tracegate
