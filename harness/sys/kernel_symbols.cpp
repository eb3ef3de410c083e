#include "sys/kernel_symbols.h"

#include <fmt/format.h>

#include <cstring>

#include "arch/instructions.h"
#include "base/error.h"
#include "base/files.h"
#include "sys/function_names.h"

namespace tracegate {
namespace {

// "ffffffff81000000 T _text", and for a module's symbol also a tab and "[module]".
struct Line {
  std::uint64_t address = 0;
  char type = '?';
  std::string_view name;
  bool in_module = false;
  std::string_view module;
  std::size_t start = 0;
  std::size_t next = 0;
};

Line line_around(std::string_view table, std::size_t position) {
  Line line;
  line.start = position == 0 ? 0 : table.rfind('\n', position - 1) + 1;
  const std::size_t end = std::min(table.find('\n', line.start), table.size());
  line.next = end + 1;
  const std::string_view text = table.substr(line.start, end - line.start);
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos || space + 3 > text.size()) return line;
  line.address = parse_unsigned(text.substr(0, space), 16).value_or(0);
  line.type = text[space + 1];
  line.name = text.substr(space + 3, text.find('\t') - space - 3);
  line.in_module = contains(text, "\t[");
  if (line.in_module) line.module = text.substr(text.find("\t[") + 2, text.size() - text.find("\t[") - 3);
  return line;
}

// The kernel's own symbols come first and are sorted, so they are searched without parsing them all.
// Those of modules follow in no order.
std::optional<Line> find_line(std::string_view table, std::uint64_t address) {
  Line best;
  std::size_t low = 0;
  for (std::size_t high = table.size(); low < high;) {
    const Line line = line_around(table, low + (high - low) / 2);
    if (line.in_module || line.address > address) {
      high = line.start;
    } else {
      best = line;
      low = line.next;
    }
  }
  if (low >= table.size() || line_around(table, low).in_module) {
    // Past the kernel's last symbol, only a module can hold the address.
    if (best.address != address) best = {};
    while (low < table.size()) {
      const Line line = line_around(table, low);
      if (line.address <= address && line.address > best.address) best = line;
      low = line.next;
    }
  }
  // Addresses read as zero to those who may not see them.
  if (best.address == 0) return std::nullopt;
  // Of several names for one address the kernel prints the first.
  while (best.start > 0 && line_around(table, best.start - 1).address == best.address) {
    best = line_around(table, best.start - 1);
  }
  return best;
}

}  // namespace

std::optional<std::string> find_symbol(std::string_view table, std::uint64_t address) {
  const std::optional<Line> line = find_line(table, address);
  return line ? std::optional<std::string>(line->name) : std::nullopt;
}

std::optional<std::string> find_kernel_function(std::string_view table, std::uint64_t address) {
  const std::optional<Line> line = find_line(table, address);
  if (!line) return std::nullopt;
  constexpr std::string_view generated = "__builtin__";
  const std::string_view place =
      line->module.substr(line->module.starts_with(generated) ? generated.size() : 0);
  return place_function(source_function(line->name), place);
}

bool starts_function(std::string_view table, std::uint64_t address) {
  constexpr std::uint64_t landing_pad = 4;
  const std::optional<Line> line = is_kernel_address(address) ? find_line(table, address) : std::nullopt;
  return line && (address == line->address || address == line->address + landing_pad) &&
         !contains(line->name, ".cold") && !contains(line->name, ".part");
}

std::optional<std::uint64_t> KernelSymbols::address_of(std::string_view name) {
  const std::string ending = fmt::format(" {}\n", name);
  const void* const found = memmem(table().data(), table().size(), ending.data(), ending.size());
  if (found == nullptr) return std::nullopt;
  return line_around(table(), static_cast<const char*>(found) - table().data()).address;
}

std::optional<SymbolPlace> KernelSymbols::place_of(std::uint64_t address) {
  const std::optional<Line> line = find_line(table(), address);
  if (!line || line->in_module) return std::nullopt;
  // Where a section starts, the linker's name for that comes before the variable's.
  Line best = *line;
  for (Line next = best; next.address == best.address && next.start < table().size();
       next = line_around(table(), std::min(next.next, table().size())))
    best = next;
  return SymbolPlace{std::string(best.name), address - best.address};
}

std::optional<std::string> KernelSymbols::function_at(std::uint64_t address) {
  if (auto name = find_kernel_function(table(), address); name || saved_copy_.empty()) return name;
  *this = KernelSymbols();
  return find_kernel_function(table(), address);
}

const std::string& KernelSymbols::table() {
  if (!table_) table_ = try_read_file(saved_copy_.empty() ? "/proc/kallsyms" : saved_copy_).value_or("");
  return *table_;
}

std::string KernelSymbols::name_at(std::uint64_t address) {
  if (auto name = find_symbol(table(), address)) return *name;
  if (saved_copy_.empty()) return fmt::format("{:#x}", address);
  // A module may have been loaded since the copy was made.
  *this = KernelSymbols();
  return find_symbol(table(), address).value_or(fmt::format("{:#x}", address));
}

void KernelSymbols::require_addresses() {
  if (!saved_copy_.empty() || table().empty()) return;
  // Per-CPU symbols at the start may be at zero for anyone, so one from the middle tells.
  if (line_around(table(), table().size() / 2).address != 0) return;
  throw Unsupported(
      fmt::format("naming the traced functions needs their addresses: that takes CAP_SYSLOG, and "
                  "kernel.kptr_restrict at 1 or less (now {})",
                  trim(try_read_file("/proc/sys/kernel/kptr_restrict").value_or("unknown"))));
}

bool KernelSymbols::has(std::string_view name) {
  return usual_name(name).has_value();
}

std::optional<std::string> KernelSymbols::usual_name(std::string_view name) {
  for (const char end : {'\n', '\t'}) {
    const std::size_t position = table().find(fmt::format(" {}{}", name, end));
    if (position == std::string::npos) continue;
    return find_symbol(table(), line_around(table(), position).address).value_or(std::string(name));
  }
  return std::nullopt;
}

std::string KernelSymbols::describe_missing(std::string_view name) {
  const std::string problem = fmt::format("the kernel has no function '{}'", name);
  Strings candidates;
  for (std::size_t position = 0; position < table().size();) {
    const Line line = line_around(table(), position);
    position = line.next;
    if ((line.type != 't' && line.type != 'T') || line.name.empty()) continue;
    if (line.name.starts_with(name) && line.name.substr(name.size()).starts_with('.')) {
      return fmt::format("{}; the compiler renamed it to '{}'", problem, line.name);
    }
    // Comparing with every name is slow under emulation, and typos rarely hit both ends of a word.
    if (line.name.starts_with(name.substr(0, 3)) || line.name.ends_with(name.substr(name.size() / 2))) {
      candidates.emplace_back(line.name);
    }
  }
  const auto near = nearest(name, candidates);
  return near ? fmt::format("{}; did you mean '{}'?", problem, *near) : problem;
}

}  // namespace tracegate
