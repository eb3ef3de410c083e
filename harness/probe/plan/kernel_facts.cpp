#include "probe/plan/kernel_facts.h"

#include <fmt/format.h>

#include <numeric>

#include "arch/architecture.h"
#include "sys/lockdown.h"

namespace tracegate {
namespace {

// The positions in files_needed().
enum File {
  kallsyms,
  types,
  event_list,
  tracer_list,
  top_level,
  options,
  kprobe_blacklist,
  syntax,
  lockdown_modes,
  os_release
};

// "ffffffff81000000 T _text", and for a module's symbol also a tab and "[module]".
std::vector<KernelSymbol> parse_symbols(std::string_view table) {
  std::vector<KernelSymbol> symbols;
  // In place: a kernel has 200,000 of them, and every validation waits for this.
  while (!table.empty()) {
    const std::string_view line = table.substr(0, table.find('\n'));
    table.remove_prefix(std::min(line.size() + 1, table.size()));
    const std::size_t gap = line.find(' ');
    if (gap == std::string_view::npos || gap + 3 >= line.size()) continue;
    const std::string_view rest = line.substr(gap + 3);
    const std::size_t tab = rest.find("\t[");
    const std::string_view module = tab == std::string_view::npos ? "" : rest.substr(tab + 2);
    symbols.push_back({parse_unsigned(line.substr(0, gap), 16).value_or(0), line[gap + 1],
                       std::string(rest.substr(0, tab)), std::string(module.substr(0, module.find(']')))});
  }
  std::ranges::stable_sort(symbols, {}, &KernelSymbol::address);
  return symbols;
}

}  // namespace

bool KernelSymbol::is_function() const {
  // The padding before a function, and its rarely run parts, have symbols too.
  return contains("tTwW", std::string_view(&type, 1)) && !name.starts_with("__pfx_") &&
         !name.starts_with("__cfi_") && !contains(name, ".cold");
}

std::vector<Fetch> KernelFacts::files_needed(const std::string& symbols_file) {
  return {{symbols_file},
          {"/sys/kernel/btf/vmlinux"},
          {"available_events"},
          {"available_tracers"},
          {"."},
          {"options"},
          {"/sys/kernel/debug/kprobes/blacklist"},
          {"README"},
          {lockdown_file},
          {"/proc/sys/kernel/osrelease"}};
}

KernelFacts::KernelFacts(const Strings& contents)
    : release(trim(contents.at(os_release))),
      events(split(contents.at(event_list))),
      tracers(split(contents.at(tracer_list))),
      files(split(contents.at(top_level))),
      readme(contents.at(syntax)),
      symbols_(parse_symbols(contents.at(kallsyms))),
      by_name_(symbols_.size()),
      btf_(Btf::parse(contents.at(types))) {
  for (std::string& event : events) std::ranges::replace(event, ':', '/');
  for (const std::string& option : split(contents.at(options))) files.push_back("options/" + option);
  for (const std::string& line : split(contents.at(kprobe_blacklist), "\n")) {
    if (const Strings words = split(line); words.size() > 1) blacklist.push_back(words[1]);
  }
  lockdown = parse_lockdown_mode(contents.at(lockdown_modes));
  std::iota(by_name_.begin(), by_name_.end(), 0);
  std::stable_sort(by_name_.begin(), by_name_.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return symbols_[a].name < symbols_[b].name; });
}

std::vector<std::uint32_t>::const_iterator KernelFacts::first_from(std::string_view name) const {
  return std::partition_point(by_name_.begin(), by_name_.end(),
                              [&](std::uint32_t index) { return symbols_[index].name < name; });
}

std::vector<const KernelSymbol*> KernelFacts::named(std::string_view name) const {
  std::vector<const KernelSymbol*> found;
  for (auto next = first_from(name); next != by_name_.end() && symbols_[*next].name == name; ++next) {
    found.push_back(&symbols_[*next]);
  }
  return found;
}

bool KernelFacts::has_function(std::string_view name) const {
  return std::ranges::any_of(named(name), &KernelSymbol::is_function);
}

Strings KernelFacts::clones_of(std::string_view name) const {
  const std::string prefix = std::string(name) + ".";
  Strings clones;
  for (auto next = first_from(prefix); next != by_name_.end() && symbols_[*next].name.starts_with(prefix);
       ++next) {
    const KernelSymbol& symbol = symbols_[*next];
    if (symbol.is_function() && !is_one_of(symbol.name, clones)) clones.push_back(symbol.name);
  }
  return clones;
}

const KernelSymbol* KernelFacts::symbol_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &KernelSymbol::address);
  // Beyond the last symbol lie modules that were loaded later.
  if (after == symbols_.begin() || after == symbols_.end() || std::prev(after)->address == 0) return nullptr;
  return &*std::prev(after);
}

const Architecture& KernelFacts::architecture() const {
  for (const Architecture* const one : architectures()) {
    if (has_function(one->calls.syscall_prefix + "read")) return *one;
  }
  return native_architecture();
}

std::string KernelFacts::dwarf_remedy() const {
  if (release.ends_with("-" + architecture().debian))
    return fmt::format("the package linux-image-{}-dbg has this kernel's DWARF; install it", release);
  return "give --kernel the build tree or vmlinux of a kernel built with CONFIG_DEBUG_INFO";
}

bool KernelView::has_function(std::string_view name) const {
  return facts.has_function(name) || std::ranges::any_of(module_symbols, [&](const auto& module) {
           return is_one_of(name, module.second);
         });
}

std::optional<BtfType> KernelView::prototype(const std::string& function) const {
  // A module's types include the kernel's.
  for (const Btf& types : module_types) {
    if (auto found = types.function(function)) return found;
  }
  return facts.btf() != nullptr ? facts.btf()->function(function) : std::nullopt;
}

std::optional<BtfType> KernelView::tracepoint(const std::string& name) const {
  for (const Btf& types : module_types) {
    if (auto found = types.tracepoint(name)) return found;
  }
  return facts.btf() != nullptr ? facts.btf()->tracepoint(name) : std::nullopt;
}

std::optional<BtfType> KernelView::record(const std::string& name) const {
  for (const Btf& types : module_types) {
    if (auto found = types.record(name)) return found;
  }
  return facts.btf() != nullptr ? facts.btf()->record(name) : std::nullopt;
}

}  // namespace tracegate
