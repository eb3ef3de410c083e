#include "target/guest/counted_sharing.h"

#include <cmath>

#include "arch/architecture.h"
#include "sys/kernel_symbols.h"

namespace tracegate {
namespace {

using plugin::LineRecord;
using LineRecords = std::span<const LineRecord>;

void for_each_line(const PluginRecords::Window& window, const auto& visit) {
  for (LineRecords rest = window.lines; !rest.empty();) {
    const auto end =
        std::ranges::find_if(rest, [&](const LineRecord& one) { return one.line != rest[0].line; });
    visit(LineRecords(rest.begin(), end));
    rest = LineRecords(end, rest.end());
  }
}

// Without those of code that only happened to touch the line.
std::vector<LineRecord> busy_records(LineRecords records) {
  const std::uint64_t least = plugin::most_transfers(records) / 50;
  std::vector<LineRecord> busy;
  std::ranges::copy_if(records, std::back_inserter(busy),
                       [&](const LineRecord& one) { return one.accesses >= least; });
  return busy.empty() ? std::vector(records.begin(), records.end()) : busy;
}

// The bytes that one CPU writes and another uses.
std::uint64_t contended_bytes(LineRecords records) {
  std::map<std::uint32_t, LineRecord> by_cpu;
  for (const LineRecord& record : records) {
    by_cpu[record.cpu].used_bytes |= record.used_bytes;
    by_cpu[record.cpu].written_bytes |= record.written_bytes;
  }
  std::uint64_t bytes = 0;
  for (const auto& [writer, written] : by_cpu) {
    for (const auto& [user, used] : by_cpu)
      bytes |= user == writer ? 0 : written.written_bytes & used.used_bytes;
  }
  return bytes;
}

// What is contended, or in false sharing all that is used.
std::uint64_t telling_bytes(LineRecords all) {
  const std::vector<LineRecord> records = busy_records(all);
  std::uint64_t used = 0;
  for (const LineRecord& record : records) used |= record.used_bytes;
  const std::uint64_t contended = contended_bytes(records);
  return contended != 0 ? contended : used;
}

// Memory that one CPU frees and another then allocates has been used by both, but never at once.
bool went_back_and_forth(LineRecords records) {
  std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> turns;
  for (const LineRecord& record : busy_records(records)) {
    auto& [first, last] = turns.try_emplace(record.cpu, record.first_turn, record.last_turn).first->second;
    first = std::min(first, record.first_turn);
    last = std::max(last, record.last_turn);
  }
  for (const auto& [one, outer] : turns) {
    for (const auto& [other, inner] : turns) {
      if (outer.first < inner.first && inner.first < outer.second) return true;
    }
  }
  return false;
}

Strings busiest(const std::map<std::string, std::uint64_t>& counts) {
  constexpr std::size_t most_named = 6;
  std::multimap<std::uint64_t, std::string, std::greater<>> sorted;
  for (const auto& [function, count] : counts) {
    if (count > 0) sorted.emplace(count, function);
  }
  Strings names;
  for (const auto& [count, function] : sorted) {
    if (names.size() < most_named) names.push_back(function);
  }
  return names;
}

bool takes_a_lock(const std::string& function) {
  const Strings starts{"_raw_",    "do_raw_",   "mutex_",         "__mutex_",      "down_",
                       "up_read",  "up_write",  "rwsem_",         "lockref_",      "osq_",
                       "rt_spin_", "rt_mutex_", "pthread_mutex_", "pthread_spin_", "pthread_rwlock_"};
  return contains(function, "spin_lock") ||
         std::ranges::any_of(starts, [&](const std::string& start) { return function.starts_with(start); });
}

SharedLine describe_line(LineRecords all, const Strings& functions,
                         const std::map<std::uint64_t, DataName>& data) {
  const std::vector<LineRecord> records = busy_records(all);
  std::map<std::string, std::uint64_t> writes;
  std::map<std::string, std::uint64_t> reads;
  for (const LineRecord& record : records) {
    writes[functions[record.block]] += record.writes;
    reads[functions[record.block]] += record.accesses - record.writes;
  }
  const std::uint64_t address = all[0].line;
  SharedLine line{.name = data.contains(address)       ? data.at(address)
                          : is_kernel_address(address) ? DataName{"kernel memory"}
                                                       : DataName{"user memory"},
                  .is_false_sharing = contended_bytes(records) == 0,
                  .writers = busiest(writes),
                  .readers = busiest(reads)};
  line.name.is_lock |= std::ranges::any_of(line.writers, takes_a_lock);
  return line;
}

// The kernel salts its hashes with addresses, so the keys of two CPUs meet in one line in some boots alone.
bool is_in_hash_table(const SharedLine& line) {
  const Strings variables = variables_in(line);
  return variables.size() == 1 &&
         std::ranges::any_of(std::array{"hashtable", "hash_table", "_hash", "wait_table"},
                             [&](const char* end) { return variables[0].ends_with(end); });
}

// RCU's grace periods follow time and not the work, and their thread shares its data only in the runs in
// which the scheduler happens to move it.
bool is_kept_by_grace_periods(const SharedLine& line) {
  return std::ranges::any_of(line.writers,
                             [](const std::string& name) { return name.starts_with("rcu_gp_"); });
}

struct LineHistory {
  std::vector<double> by_round;
  std::vector<bool> alternated;
  LineRecords records;  // of its hottest window
};

std::map<std::uint64_t, LineHistory> histories_of(const PluginRecords& records,
                                                  std::span<const Windows> rounds) {
  constexpr double least_per_operation = 0.02;
  std::map<std::uint64_t, LineHistory> lines;
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    for (const WindowWeight& part : rounds[round]) {
      if (part.weight <= 0 || part.kernel_only) continue;
      for_each_line(records.window(part.window), [&](LineRecords one) {
        const double transfers = part.weight * static_cast<double>(plugin::most_transfers(one));
        if (transfers < least_per_operation) return;
        LineHistory& line = lines[one[0].line];
        line.by_round.resize(rounds.size());
        line.alternated.resize(rounds.size());
        line.by_round[round] += transfers;
        if (went_back_and_forth(one)) line.alternated[round] = true;
        if (plugin::most_transfers(one) > plugin::most_transfers(line.records)) line.records = one;
      });
    }
  }
  return lines;
}

}  // namespace

std::vector<LineBytes> lines_to_name(const PluginRecords& records) {
  constexpr std::size_t most_named = 2000;
  std::map<std::uint64_t, std::pair<std::uint64_t, LineBytes>> lines;
  for (const PluginRecords::Window& window : records.windows) {
    for_each_line(window, [&](LineRecords one) {
      if (!is_kernel_address(one[0].line)) return;
      auto& [transfers, bytes] = lines[one[0].line];
      transfers += plugin::most_transfers(one);
      bytes = {one[0].line, bytes.mask | telling_bytes(one)};
    });
  }
  std::multimap<std::uint64_t, LineBytes, std::greater<>> sorted;
  for (const auto& [address, line] : lines) sorted.insert(line);
  std::vector<LineBytes> hottest;
  for (const auto& [transfers, bytes] : sorted) {
    if (hottest.size() < most_named) hottest.push_back(bytes);
  }
  return hottest;
}

// The kernel spares an idle CPU the flush of its TLB. Where CPUs take turns the others are mostly idle, so
// the flushes count as they were asked for.
double count_ipis(const PluginRecords& records, const Windows& round, const Strings& functions,
                  const GuestCode& code, unsigned cpus) {
  const Architecture::Ipis& names = code.architecture.ipis;
  double arrived = 0;
  double shootdowns = 0;
  records.for_each(&PluginRecords::Window::runs, round, [&](const plugin::RunsRecord& runs, double weight) {
    const std::string& function = functions[runs.block];
    const bool is_entry = is_one_of(function, names.entries);
    if ((is_entry || is_one_of(function, names.shootdowns)) &&
        starts_function(code.kernel_symbols, records.blocks[runs.block].address))
      (is_entry ? arrived : shootdowns) += weight * static_cast<double>(runs.runs);
  });
  // Waking the workers takes one or two, in the empty round as well.
  return std::round(std::max({0.0, arrived, shootdowns * (cpus - 1)}) * 100) / 100;
}

CountedSharing count_sharing(const PluginRecords& records, std::span<const Windows> rounds,
                             const Strings& functions, const std::map<std::uint64_t, DataName>& data,
                             bool keeps_its_memory) {
  CountedSharing counted{std::vector<double>(rounds.size())};
  for (const auto& [address, history] : histories_of(records, rounds)) {
    const auto hot_rounds =
        std::ranges::count_if(history.by_round, [](double transfers) { return transfers > 0; });
    const bool is_usual = 2 * static_cast<std::size_t>(hot_rounds) > rounds.size();
    if (!is_usual && keeps_its_memory) continue;
    SharedLine line = describe_line(history.records, functions, data);
    if (is_in_hash_table(line) || is_kept_by_grace_periods(line)) continue;
    double sum = 0;
    for (std::size_t round = 0; round < rounds.size(); ++round) {
      if (!is_usual && !history.alternated[round]) continue;
      counted.transfers[round] += history.by_round[round];
      sum += history.by_round[round];
    }
    if (sum == 0) continue;
    line.transfers = std::round(100 * sum / static_cast<double>(rounds.size())) / 100;
    counted.lines.push_back(std::move(line));
  }
  std::ranges::stable_sort(counted.lines, std::greater(), &SharedLine::transfers);
  const auto colder =
      counted.lines.begin() + static_cast<std::ptrdiff_t>(std::min(counted.lines.size(), most_shared_lines));
  counted.lines.erase(std::remove_if(colder, counted.lines.end(),
                                     [](const SharedLine& line) { return variables_in(line).empty(); }),
                      counted.lines.end());
  return counted;
}

}  // namespace tracegate
