#include "probe/diagnose/call_graph.h"

#include "arch/architecture.h"

namespace tracegate {
namespace {

constexpr unsigned most_call_sites_of_a_relative = 40;

std::uint64_t address_of(const KernelFacts& kernel, std::string_view name) {
  const auto found = kernel.named(name);
  return found.empty() ? 0 : found[0]->address;
}

}  // namespace

std::vector<Fetch> CallGraph::memory_needed(const KernelFacts& kernel) {
  std::vector<Fetch> ranges;
  for (const auto& [first, last] :
       {std::pair{"_stext", "_etext"}, {"__start_rodata", "__end_rodata"}, {"_sdata", "_edata"}}) {
    const std::uint64_t start = address_of(kernel, first);
    const std::uint64_t end = address_of(kernel, last);
    // Without the data, no function could be called dead; the code still tells who calls whom.
    if (start == 0 || end <= start) break;
    ranges.push_back({.address = start, .size = end - start});
  }
  return ranges;
}

CallGraph::CallGraph(const KernelFacts& kernel, Strings memory)
    : kernel_(kernel), memory_(std::move(memory)), code_start_(address_of(kernel, "_stext")) {
  if (memory_.empty()) memory_.emplace_back();
  for (const KernelSymbol& symbol : kernel.symbols()) {
    if (symbol.is_function() && symbol.address - code_start_ < memory_[0].size())
      call_sites_[symbol.address] = 0;
  }
  kernel_.architecture().code.for_each_branch(memory_[0], code_start_, [&](std::uint64_t target) {
    if (const auto function = call_sites_.find(target); function != call_sites_.end()) ++function->second;
  });
}

bool CallGraph::is_dead(const KernelSymbol& function) const {
  const auto sites = call_sites_.find(function.address);
  const bool is_whole =
      memory_.size() == 3 && std::ranges::none_of(memory_, [](const auto& part) { return part.empty(); });
  if (!is_whole || sites == call_sites_.end() || sites->second > 0) return false;
  // The compiler drops a static function that it has inlined everywhere. One that is left has its address in
  // memory that we did not read, put there by boot code that has since been freed.
  if (function.type != 'T' || !kernel_.named("__ksymtab_" + function.name).empty()) return false;

  // A neighbour may end in a short jump to it.
  const Architecture::Code& code = kernel_.architecture().code;
  return !code.has_short_jump_to(memory_[0], function.address - code_start_) &&
         std::ranges::none_of(memory_, [&](const std::string& part) {
           return code.holds_address(part, code_start_, function.address);
         });
}

std::vector<const KernelSymbol*> CallGraph::callees(const KernelSymbol& function) const {
  std::vector<const KernelSymbol*> found;
  if (!call_sites_.contains(function.address)) return found;
  const KernelSymbol* next = &function;
  while (next != &kernel_.symbols().back() && next->address == function.address) ++next;
  const std::string_view body =
      std::string_view(memory_[0]).substr(function.address - code_start_, next->address - function.address);
  kernel_.architecture().code.for_each_branch(body, function.address, [&](std::uint64_t target) {
    const auto sites = call_sites_.find(target);
    if (sites == call_sites_.end() || sites->second > most_call_sites_of_a_relative ||
        target == function.address)
      return;
    const KernelSymbol* const callee = kernel_.symbol_at(target);
    if (callee != nullptr && std::ranges::find(found, callee) == found.end()) found.push_back(callee);
  });
  return found;
}

}  // namespace tracegate
