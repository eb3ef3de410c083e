#pragma once

// What the plugin writes for tracegate. Both come from one build, so this is no stable format.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace tracegate::plugin {

// The plugin is built for no particular QEMU, and claims the API version that this variable names.
inline constexpr const char* api_version_variable = "TRACEGATE_PLUGIN_API";
// Every QEMU from 6.0 to 11.1 accepts one of these.
inline constexpr std::array api_versions{1, 2, 7};
// Unless this variable is 1, it counts blocks but not their call stacks, which is faster.
inline constexpr const char* stacks_variable = "TRACEGATE_PLUGIN_STACKS";
inline constexpr int output_fd = 7;
// A file that holds a Start. The plugin follows no code until that is set.
inline constexpr int start_fd = 8;
struct Start {
  std::uint64_t timer_handler = 0;  // see LineCounter
  std::uint64_t is_set = 0;
};

// A guest that never stops opening windows must not fill the host's memory.
inline constexpr std::uint32_t most_windows = 256;

// Each record follows its tag. Blocks and frames are numbered from 1 in the order of their records, and come
// before any record that refers to them.
enum class Tag : std::uint8_t {
  block,  // its record is followed by each instruction, as one byte of length and then its bytes
  frame,
  count,
  runs,
  cut,
  line,
  too_many_lines,  // has no record
  overflow,
};

// A run of instructions that QEMU translated together.
struct BlockRecord {
  std::uint64_t address = 0;
  std::uint64_t memory_page = 0;  // tells apart the code of processes that use one address
  std::uint64_t callee = 0;       // of a direct call at its end
  std::uint32_t size = 0;         // of `bytes`, which hold its start
  std::uint32_t code_size = 0;    // of the instructions that follow the record
  bool ends_in_rep = false;
  std::array<std::uint8_t, 35> bytes{};
};

// A call or trap that has not returned. Frame 0 is the outermost.
struct FrameRecord {
  std::uint32_t parent = 0;
  std::uint32_t site = 0;  // the block that called, or was interrupted
};

// One block in one window. Windows are numbered from 0.
struct RunsRecord {
  std::uint32_t window = 0;
  std::uint32_t block = 0;
  std::uint64_t runs = 0;
  std::uint64_t traps = 0;         // the runs that began a trap or interrupt
  std::uint64_t mispredicted = 0;  // of the return at its end
};

// In so many of its runs, the block's instructions from `first` on were not executed.
struct CutRecord {
  std::uint32_t window = 0;
  std::uint32_t block = 0;
  std::uint32_t first = 0;
  std::uint64_t runs = 0;
};

// One block under one call stack.
struct CountRecord {
  std::uint32_t window = 0;
  std::uint32_t frame = 0;
  std::uint32_t block = 0;
  std::uint64_t runs = 0;
  std::int64_t instructions = 0;
};

inline constexpr std::uint64_t line_size = 64;

// What one block, on one CPU, did to one cache line. Accesses to one word that follow each other in one run
// count as one.
struct LineRecord {
  std::uint32_t window = 0;
  std::uint32_t block = 0;
  std::uint64_t line = 0;  // a virtual address in the kernel, and else a physical one
  std::uint32_t cpu = 0;
  std::uint32_t accesses = 0;
  std::uint32_t writes = 0;      // a part of `accesses`
  std::uint32_t first_turn = 0;  // the turns that the CPUs take are numbered
  std::uint32_t last_turn = 0;
  std::uint64_t used_bytes = 0;  // masks
  std::uint64_t written_bytes = 0;
};

// How often a line may have had to move, had the CPUs run at once: each write can take it from another CPU
// that has used it since. `records` are those of one line, sorted by CPU.
inline std::uint64_t most_transfers(std::span<const LineRecord> records) {
  std::uint64_t all = 0;
  for (const LineRecord& record : records) all += record.accesses;
  std::uint64_t transfers = 0;
  for (std::size_t next = 0; next < records.size();) {
    std::uint64_t accesses = 0;
    std::uint64_t writes = 0;
    for (const std::uint32_t cpu = records[next].cpu; next < records.size() && records[next].cpu == cpu;
         ++next) {
      accesses += records[next].accesses;
      writes += records[next].writes;
    }
    transfers += std::min(writes, all - accesses);
  }
  return transfers;
}

}  // namespace tracegate::plugin
