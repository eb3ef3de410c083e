#include "sys/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <optional>
#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace tracegate {
namespace {

// Not by dwarf_addrdie, which needs a table that Clang does not write.
std::optional<Dwarf_Die> unit_around(Dwarf* dwarf, std::uint64_t address) {
  Dwarf_Die die{};
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    if (dwarf_haspc(&die, address) > 0) return die;
  }
  return std::nullopt;
}

// The outermost first.
std::vector<Dwarf_Die> inlined_at(Dwarf_Die scope, std::uint64_t address) {
  std::vector<Dwarf_Die> calls;
  for (bool is_there = dwarf_child(&scope, &scope) == 0; is_there;) {
    if (dwarf_haspc(&scope, address) <= 0) {
      is_there = dwarf_siblingof(&scope, &scope) == 0;
      continue;
    }
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) calls.push_back(scope);
    is_there = dwarf_child(&scope, &scope) == 0;
  }
  return calls;
}

// From the top of the kernel's source, wherever that lay when it was built.
std::string source_place(const char* file, std::uint64_t line) {
  const Strings top_folders{"arch", "block",  "crypto", "drivers", "fs",  "include",  "init",  "io_uring",
                            "ipc",  "kernel", "lib",    "mm",      "net", "security", "sound", "virt"};
  const Strings parts = split(fs::path(file != nullptr ? file : "?").lexically_normal().native(), "/");
  // The same names recur further down, as in arch/x86/kernel and include/net, so the search goes on a little.
  std::size_t top = parts.size() - 1;
  for (std::size_t i = top; i-- > 0;) {
    if (top != parts.size() - 1 && top - i > 2) break;
    if (is_one_of(parts[i], top_folders) &&
        (top == parts.size() - 1 || is_one_of(parts[i], {"arch", "drivers", "fs", "include", "net"})))
      top = i;
  }
  return fmt::format("{}:{}", join({parts.begin() + static_cast<std::ptrdiff_t>(top), parts.end()}, "/"),
                     line);
}

std::string place_of_call(Dwarf_Die& unit, Dwarf_Die& call) {
  const auto number = [&](unsigned name) {
    Dwarf_Attribute attribute{};
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(&call, name, &attribute), &value);
    return value;
  };
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  return source_place(dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr),
                      number(DW_AT_call_line));
}

}  // namespace

SourceLines::SourceLines(const std::string& vmlinux)
    : file_(Fd::open(vmlinux, O_RDONLY)), dwarf_(dwarf_begin(file_.get(), DWARF_C_READ), dwarf_end) {}

std::string SourceLines::at(std::uint64_t address) const {
  constexpr std::size_t most_inlined = 2;
  std::optional<Dwarf_Die> unit = dwarf_ ? unit_around(dwarf_.get(), address) : std::nullopt;
  Dwarf_Line* const line = unit ? dwarf_getsrc_die(&*unit, address) : nullptr;
  int number = 0;
  if (!unit || line == nullptr || dwarf_lineno(line, &number) != 0) return "";
  std::vector<Dwarf_Die> calls = inlined_at(*unit, address);
  Strings places;
  for (Dwarf_Die& call : calls) places.push_back(place_of_call(*unit, call));
  places.push_back(source_place(dwarf_linesrc(line, nullptr, nullptr), number));
  std::string text = places[0];
  for (std::size_t i = 0; i < std::min(calls.size(), most_inlined); ++i) {
    const char* const name = dwarf_diename(&calls[i]);
    text += fmt::format(", in {} ({})", name != nullptr ? name : "?", places[i + 1]);
  }
  return text;
}

}  // namespace tracegate
