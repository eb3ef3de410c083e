#include "plugin/line_counter.h"

#include <tuple>
#include <utility>

namespace tracegate::plugin {

std::uint32_t& LineCounter::place_of(std::uint64_t line, const Block* block, std::uint32_t cpu) {
  const std::uint64_t hash =
      ((line + cpu) * 0x9e37'79b9'7f4a'7c15 ^ reinterpret_cast<std::uintptr_t>(block)) *
      0xd6e8'feb8'6659'fd93;
  for (std::uint64_t i = hash >> 32;; ++i) {
    std::uint32_t& place = index_[i & (index_.size() - 1)];
    if (place == 0) return place;
    const Tally& tally = tallies_[place - 1];
    if (tally.record.line == line && tally.block == block && tally.record.cpu == cpu) return place;
  }
}

bool LineCounter::visit(Cpu& cpu, std::uint32_t number, std::uint64_t line) {
  constexpr std::size_t most_lines = 8'000'000;
  is_full_ |= tallies_.size() >= most_lines;
  if (is_full_) return false;
  if (tallies_.size() * 2 >= index_.size()) {
    index_.assign(std::max<std::size_t>(index_.size() * 4, 1 << 14), 0);
    for (std::uint32_t i = 0; i < tallies_.size(); ++i)
      place_of(tallies_[i].record.line, tallies_[i].block, tallies_[i].record.cpu) = i + 1;
  }
  turn_ += std::exchange(running_cpu_, number) == number ? 0 : 1;
  std::uint32_t& place = place_of(line, cpu.block, number);
  if (place == 0) {
    tallies_.push_back({{.line = line, .cpu = number, .first_turn = turn_}, cpu.block});
    place = static_cast<std::uint32_t>(tallies_.size());
  }
  LineRecord& record = tallies_[place - 1].record;
  ++record.accesses;
  record.last_turn = turn_;
  cpu.tally = place;
  cpu.has_written = false;
  return true;
}

void LineCounter::close_window(std::uint32_t window, Output& output) {
  // Starting and ending a round moves the scheduler's lines some dozens of times.
  constexpr std::uint64_t least_transfers = 80;
  if (std::exchange(is_full_, false)) output.text() += static_cast<char>(Tag::too_many_lines);
  std::erase_if(tallies_, [](const Tally& tally) { return tally.is_device; });
  std::ranges::sort(tallies_, {},
                    [](const Tally& tally) { return std::tuple(tally.record.line, tally.record.cpu); });
  std::vector<LineRecord> records;
  for (auto first = tallies_.begin(), end = first; first != tallies_.end(); first = end) {
    records.clear();
    for (; end != tallies_.end() && end->record.line == first->record.line; ++end)
      records.push_back(end->record);
    if (most_transfers(records) < least_transfers) continue;
    for (Tally& tally : std::span(first, end)) {
      tally.record.window = window;
      tally.record.block = output.number_of(*tally.block);
      output.add(Tag::line, tally.record);
    }
  }
  tallies_.clear();
  index_.clear();
}

}  // namespace tracegate::plugin
