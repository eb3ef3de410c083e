#include "judge/gate/resources.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace tracegate {
namespace {

// Phrases by their shares of a change.
class ChangeShares {
 public:
  explicit ChangeShares(double growth) : growth_(growth) {}

  void add(double change, const std::string& rest) {
    if (!(change / growth_ >= 0.1)) return;
    phrases_.emplace(change / growth_,
                     fmt::format("{}{} {}", change < 0 ? "-" : "+",
                                 format_number(std::round(std::abs(change) * 100) / 100), rest));
  }

  Strings largest() const {
    constexpr std::size_t most_named = 4;
    Strings lines;
    for (const auto& [share, phrase] : phrases_) {
      if (lines.size() < most_named) lines.push_back(phrase);
    }
    return lines;
  }

 private:
  double growth_;
  std::multimap<double, std::string, std::greater<>> phrases_;
};

std::string first_few(const Strings& functions) {
  constexpr std::size_t most_named = 3;
  return join({functions.begin(),
               functions.begin() + static_cast<std::ptrdiff_t>(std::min(functions.size(), most_named))},
              ", ");
}

std::string describe_sharing(const SharedLine& line) {
  return fmt::format("on {}, {}: written by {}{}", describe(line.name), kind_of_sharing(line),
                     first_few(line.writers),
                     line.readers.empty() ? "" : "; read by " + first_few(line.readers));
}

double transfers_on_variables(const std::vector<SharedLine>& lines) {
  double sum = 0;
  for (const SharedLine& line : lines) sum += variables_in(line).empty() ? 0 : line.transfers;
  return sum;
}

// A variable is the same whatever shares its line. Other data is told apart by the code that writes it.
bool is_same_sharing(const SharedLine& now, const SharedLine& before) {
  const auto overlap = [](const Strings& one, const Strings& other) {
    return std::ranges::find_first_of(one, other) != one.end();
  };
  return variables_in(now).empty() ? now.name.data == before.name.data && overlap(now.writers, before.writers)
                                   : overlap(variables_in(now), variables_in(before));
}

// A patch moves members, so lines are matched by their data alone.
void add_lines(ChangeShares& shares, const std::vector<SharedLine>& now,
               const std::vector<SharedLine>& before) {
  Costs by_data;
  Costs by_place;
  for (const auto& [side, sign] : {std::pair(&now, 1), std::pair(&before, -1)}) {
    for (const SharedLine& line : *side) {
      by_data[line.name.data] += sign * line.transfers;
      by_place[describe(line.name)] += sign * line.transfers;
    }
  }
  for (const auto& [data, change] : by_data) {
    const SharedLine* most = nullptr;
    for (const SharedLine& line : change > 0 ? now : before) {
      if (line.name.data == data && (most == nullptr || by_place[describe(line.name)] / change >
                                                            by_place[describe(most->name)] / change))
        most = &line;
    }
    if (most == nullptr) continue;
    shares.add(change, describe_sharing(*most));
  }
}

void add_pools(ChangeShares& shares, const MemoryUse& now, const MemoryUse& before, bool is_retained) {
  std::map<std::string, std::pair<PoolUse, PoolUse>> pools;
  for (const auto& [name, use] : now.pools) pools[name].first = use;
  for (const auto& [name, use] : before.pools) pools[name].second = use;
  const auto bytes = is_retained ? &PoolUse::retained : &PoolUse::allocated;
  const auto function = is_retained ? &PoolUse::retained_by : &PoolUse::allocated_by;
  for (const auto& [name, sides] : pools) {
    const double change = sides.first.*bytes - sides.second.*bytes;
    const std::string& allocator = (change > 0 ? sides.first : sides.second).*function;
    shares.add(change,
               fmt::format("bytes in {}{}", name, allocator.empty() ? "" : ", allocated by " + allocator));
  }
}

// What such a tool shares with the workload depends on when the scheduler lets it read, which differs from
// boot to boot. The reader of our own BPF programs does too little for that to matter.
bool has_outside_reader(const Cell& cell) {
  const auto type = cell.setup.find("tracer.type");
  return cell.metrics.contains(metric::consumer_cost) && type != cell.setup.end() && type->second != "ebpf";
}

}  // namespace

bool is_resource(const Cell& cell, const std::string& name) {
  return is_one_of(name, resource_metrics) && !cell.declares(name);
}

double usual_resource_tolerance(const Cell& cell, const std::string& name) {
  if (name == metric::line_transfers && has_outside_reader(cell)) return 2;
  return name == metric::memory_allocated && cell.is_builtin() ? 0.02 : 0.1;
}

double resource_floor(const Cell& cell, const std::string& name) {
  // A command may be one long operation, so what happens by chance in a run or a pass is shared out.
  const auto rounds = static_cast<double>(cell.samples.cost.size());
  const double per_round =
      cell.is_builtin() || cell.operations == 0 ? 0 : rounds / static_cast<double>(cell.operations);
  if (name == metric::line_transfers) return 0.5 + 256 * per_round;
  if (name == metric::ipis) return 0.1 + 16 * per_round;
  constexpr double chance_bytes = 16 << 10;
  const auto operations =
      static_cast<double>(cell.memory ? std::max<std::uint64_t>(cell.memory->operations, 1) : 1);
  if (!cell.is_builtin()) return 8 + 4 * chance_bytes / operations;
  return name == metric::memory_retained ? 8 : 8 + chance_bytes / operations;
}

std::string newly_shared_line(const Cell& cell, const BaselineCell& baseline) {
  const std::vector<SharedLine>& before = baseline.shared_lines;
  // A full list lacks the colder lines, other than those of variables.
  const bool is_full = before.size() >= most_shared_lines;
  const double least = 0.25 + resource_floor(cell, metric::line_transfers);
  const double growth =
      cell.metrics.at(metric::line_transfers).value - baseline.metrics.at(metric::line_transfers).value;
  // Variables repeat better than what is allocated. Without any, the baseline's kernel may have had no names.
  const double on_variables = transfers_on_variables(before);
  const double growth_on_variables =
      on_variables > 0 ? transfers_on_variables(cell.shared_lines) - on_variables : growth;
  // Where CPUs spin for each other, lines of their tasks and stacks come and go from boot to boot.
  const double unsteady = 4 * cell.metrics.at(metric::line_transfers).noise.value_or(Noise()).error;
  for (const SharedLine& line : cell.shared_lines) {
    const bool is_variable = !variables_in(line).empty();
    // What was only renamed adds nothing to the sum.
    const bool has_added = (is_variable ? growth_on_variables : growth) >= line.transfers / 2;
    if (line.is_false_sharing || line.transfers < least || !has_added ||
        (!is_variable && (is_full || line.transfers < unsteady || has_outside_reader(cell))) ||
        std::ranges::any_of(before, [&](const SharedLine& old) { return is_same_sharing(line, old); }))
      continue;
    return fmt::format("{} grew on data that was not shared\n+{} {}", metric::line_transfers,
                       format_number(line.transfers), describe_sharing(line));
  }
  return "";
}

Strings changed_resources(const Cell& cell, const BaselineCell& baseline, const std::string& name) {
  ChangeShares shares(cell.metrics.at(name).value - baseline.metrics.at(name).value);
  if (name == metric::line_transfers) {
    add_lines(shares, cell.shared_lines, baseline.shared_lines);
  } else if (name != metric::ipis && cell.memory && baseline.memory) {
    add_pools(shares, *cell.memory, *baseline.memory, name == metric::memory_retained);
  }
  return shares.largest();
}

}  // namespace tracegate
