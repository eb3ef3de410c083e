#include "probe/diagnose/user_code.h"

#include <fmt/format.h>

#include <cstring>

#include "arch/architecture.h"
#include "sys/elf_file.h"

namespace tracegate {
namespace {

template <typename Number>
std::uint64_t number_at(std::string_view bytes, std::uint64_t offset) {
  Number number = 0;
  if (offset < bytes.size() && bytes.size() - offset >= sizeof number)
    std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

// The bytes that a function's arguments take, from the table that Go's runtime has for its tracebacks.
// Nothing if the function is not Go's, or is from before Go 1.18, whose table has this layout.
std::optional<std::uint64_t> size_of_go_arguments(const ElfFile& elf, const std::string& function) {
  std::string table = elf.section(".gopclntab");
  if (table.empty()) table = elf.section(".data.rel.ro.gopclntab");
  const std::uint64_t magic = number_at<std::uint32_t>(table, 0);
  if (magic != 0xfffffff0 && magic != 0xfffffff1) return std::nullopt;
  const std::uint64_t count = std::min<std::uint64_t>(number_at<std::uint64_t>(table, 8), table.size() / 8);
  const std::uint64_t names = number_at<std::uint64_t>(table, 32);
  const std::uint64_t functions = number_at<std::uint64_t>(table, 64);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t entry = functions + number_at<std::uint32_t>(table, functions + i * 8 + 4);
    const std::uint64_t name = names + number_at<std::uint32_t>(table, entry + 4);
    if (name < table.size() && function == &table[name]) return number_at<std::uint32_t>(table, entry + 8);
  }
  return std::nullopt;
}

std::optional<Diagnosis> examine_go_registers(const UserProbe& probe, const std::string& function,
                                              std::uint64_t size, const Architecture::Calls& calls) {
  // On arm64, Go's arguments lie where C's do.
  if (calls.go_arguments[0] == calls.arguments[0]) return std::nullopt;
  const std::size_t words = std::min<std::size_t>((size + 7) / 8, calls.go_arguments.size());
  const Strings holding(calls.go_arguments.begin(),
                        calls.go_arguments.begin() + static_cast<std::ptrdiff_t>(words));
  // One that knows the convention may read more registers than this function uses.
  const bool knows_go =
      is_one_of(calls.go_arguments[0], probe.registers) || is_one_of(calls.go_arguments[1], probe.registers);
  const auto is_mistaken = [&](const std::string& name) {
    return is_one_of(name, calls.arguments) &&
           (probe.counts_arguments || (!knows_go && !is_one_of(name, holding)));
  };
  const auto mistaken = std::ranges::find_if(probe.registers, is_mistaken);
  if (mistaken == probe.registers.end()) return std::nullopt;
  return Diagnosis{
      ProbeStatus::suspect,
      {probe.span,
       fmt::format("it reads {} for an argument, as in C, but {} is written in Go", *mistaken, function),
       {holding.empty() ? "that function takes no arguments"
                        : "Go passes its arguments in " + join(holding, ", ")}}};
}

}  // namespace

std::vector<Diagnosis> examine_user_probe(const UserProbe& probe) {
  std::error_code missing;
  const std::optional<ElfFile> elf =
      fs::is_regular_file(probe.file, missing) ? ElfFile::open(probe.file) : std::nullopt;
  if (!elf || elf->architecture() == nullptr) return {};
  for (const ElfSymbol& symbol : elf->symbols()) {
    if (!symbol.is_function || symbol.file_offset != probe.offset) continue;
    if (symbol.is_indirect) {
      return {{ProbeStatus::suspect,
               {probe.span,
                fmt::format("{} is an IFUNC: the probe is on its resolver, which runs once in a process, and "
                            "not on its calls",
                            symbol.name),
                {ifunc_hint}}}};
    }
    const std::optional<std::uint64_t> size = size_of_go_arguments(*elf, symbol.name);
    if (!size) continue;
    if (probe.on_return) {
      return {{ProbeStatus::ok,
               {probe.span,
                fmt::format("a return probe on {} kills the program when Go moves that goroutine's stack",
                            symbol.name),
                {"put an entry probe on each of the function's return instructions instead"}}}};
    }
    if (const auto found = examine_go_registers(probe, symbol.name, *size, elf->architecture()->calls))
      return {*found};
  }
  return {};
}

}  // namespace tracegate
