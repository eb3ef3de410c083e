#pragma once

// What the plugin writes for tracegate. Both come from one build, so this is no stable format.

#include <array>
#include <cstdint>

namespace tracegate::plugin {

// The plugin is built for no particular QEMU, and claims the API version that this variable names.
inline constexpr const char* api_version_variable = "TRACEGATE_PLUGIN_API";
// Every QEMU from 6.0 to 11.1 accepts one of these.
inline constexpr std::array api_versions{1, 2, 7};
// Unless this variable is 1, it counts blocks but not their call stacks, which is faster.
inline constexpr const char* stacks_variable = "TRACEGATE_PLUGIN_STACKS";
inline constexpr int output_fd = 7;
// A file of one byte. The plugin follows no code until that is set.
inline constexpr int start_fd = 8;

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

}  // namespace tracegate::plugin
