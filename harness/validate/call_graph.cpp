#include "validate/call_graph.h"

#include <cstring>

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

// call, jmp and jcc with a 32-bit displacement.
template <typename Visit>
void CallGraph::for_each_branch(std::uint64_t start, std::uint64_t end, Visit visit) const {
  const std::string& code = memory_[0];
  for (std::uint64_t at = start - code_start_; at < end - code_start_ && at + 5 <= code.size(); ++at) {
    const auto opcode = static_cast<unsigned char>(code[at]);
    if (opcode != 0xe8 && opcode != 0xe9 && !((opcode & 0xf0) == 0x80 && at > 0 && code[at - 1] == 0x0f))
      continue;
    std::int32_t displacement = 0;
    std::memcpy(&displacement, &code[at + 1], sizeof displacement);
    visit(code_start_ + at + 5 + displacement);
  }
}

CallGraph::CallGraph(const KernelFacts& kernel, Strings memory)
    : kernel_(kernel), memory_(std::move(memory)), code_start_(address_of(kernel, "_stext")) {
  if (memory_.empty()) memory_.emplace_back();
  for (const KernelSymbol& symbol : kernel.symbols()) {
    if (symbol.is_function() && symbol.address - code_start_ < memory_[0].size())
      call_sites_[symbol.address] = 0;
  }
  for_each_branch(code_start_, code_start_ + memory_[0].size(), [&](std::uint64_t target) {
    if (const auto function = call_sites_.find(target); function != call_sites_.end()) ++function->second;
  });
}

bool CallGraph::is_dead(const KernelSymbol& function) const {
  const auto sites = call_sites_.find(function.address);
  const bool is_whole = memory_.size() == 3 && std::none_of(memory_.begin(), memory_.end(),
                                                            [](const auto& part) { return part.empty(); });
  if (!is_whole || sites == call_sites_.end() || sites->second > 0) return false;
  // The compiler drops a static function that it has inlined everywhere. One that is left has its address in
  // memory that we did not read, put there by boot code that has since been freed.
  if (function.type != 'T' || !kernel_.named("__ksymtab_" + function.name).empty()) return false;

  // A neighbour may end in a short jump to it.
  const std::string& code = memory_[0];
  const std::uint64_t offset = function.address - code_start_;
  for (std::uint64_t at = std::max<std::uint64_t>(offset, 130) - 130;
       at < offset + 128 && at + 1 < code.size(); ++at) {
    const auto opcode = static_cast<unsigned char>(code[at]);
    if ((opcode == 0xeb || (opcode & 0xf0) == 0x70) &&
        at + 2 + static_cast<std::int8_t>(code[at + 1]) == offset)
      return false;
  }
  // Its address is these four bytes both as an immediate and as the low half of a pointer.
  const std::string_view low_half(reinterpret_cast<const char*>(&function.address), 4);
  return std::none_of(memory_.begin(), memory_.end(),
                      [&](const std::string& part) { return contains(part, low_half); });
}

std::vector<const KernelSymbol*> CallGraph::callees(const KernelSymbol& function) const {
  std::vector<const KernelSymbol*> found;
  if (!call_sites_.contains(function.address)) return found;
  const KernelSymbol* next = &function;
  while (next != &kernel_.symbols().back() && next->address == function.address) ++next;
  for_each_branch(function.address, next->address, [&](std::uint64_t target) {
    const auto sites = call_sites_.find(target);
    if (sites == call_sites_.end() || sites->second > most_call_sites_of_a_relative ||
        target == function.address)
      return;
    const KernelSymbol* const callee = kernel_.symbol_at(target);
    if (callee != nullptr && std::find(found.begin(), found.end(), callee) == found.end())
      found.push_back(callee);
  });
  return found;
}

}  // namespace tracegate
