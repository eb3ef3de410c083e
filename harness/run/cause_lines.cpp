#include "run/cause_lines.h"

#include "sys/source_lines.h"

namespace tracegate {

// Lines move with every patch, so they cannot be compared. These are the dearest of the part that changed:
// the calls of one callee, or the function's own instructions.
void locate_cause(Cell& cell, const fs::path& vmlinux) {
  constexpr std::size_t most_lines = 3;
  const std::optional<Cause>& cause = cell.judgement.cause;
  if (vmlinux.empty() || !cause || cause->calls.empty()) return;
  const CallChange& blamed = cause->calls[0];
  const bool is_in_callee = cause->calls.size() > 1 && cause->calls[1].change() / blamed.change() > 0.5;
  const std::string callee = is_in_callee ? cause->calls[1].function : "";

  const SourceLines source(vmlinux);
  Costs by_line;
  for (const CodeSite& site : cell.profile.sites) {
    if (site.function == blamed.function && site.callee == callee)
      by_line[source.at(site.address)] += site.cost;
  }
  by_line.erase("");
  std::multimap<double, std::string, std::greater<>> dearest;
  for (const auto& [line, cost] : by_line) dearest.emplace(cost, line);
  Strings lines;
  for (const auto& [cost, line] : dearest) {
    if (lines.size() < most_lines && cost >= dearest.begin()->first / 4) lines.push_back(line);
  }
  if (!lines.empty()) cell.profile.source_lines[blamed.function] = lines;
}

}  // namespace tracegate
