#pragma once

// What the plugin writes for tracegate. Both come from one build, so this is no stable format.

#include <array>
#include <cstdint>

namespace tracegate::plugin {

// The plugin is built for no particular QEMU, and claims the API version that this variable names.
inline constexpr const char* api_version_variable = "TRACEGATE_PLUGIN_API";
// Every QEMU from 6.0 to 11.1 accepts one of these.
inline constexpr std::array api_versions{1, 2, 7};
// Unless this variable is 1, it counts only the instructions in user space, which is much faster.
inline constexpr const char* stacks_variable = "TRACEGATE_PLUGIN_STACKS";
inline constexpr int output_fd = 7;

// A guest that never stops opening windows must not fill the host's memory.
inline constexpr std::uint32_t most_windows = 256;

// Each record follows its tag. Blocks and frames are numbered from 1 in the order of their records, and come
// before any record that refers to them.
enum class Tag : std::uint8_t { block, frame, count, overflow, user_count };

// A run of instructions that QEMU translated together.
struct BlockRecord {
  std::uint64_t address = 0;
  std::uint64_t memory_page = 0;  // tells apart the code of processes that use one address
  std::uint64_t callee = 0;       // of a direct call at its end
  std::uint32_t size = 0;         // of `bytes`, which hold its start
  bool ends_in_rep = false;
  std::array<std::uint8_t, 35> bytes{};
};

// A call or trap that has not returned. Frame 0 is the outermost.
struct FrameRecord {
  std::uint32_t parent = 0;
  std::uint32_t site = 0;  // the block that called, or was interrupted
};

// One for each window, in their order.
struct UserCountRecord {
  std::uint64_t instructions = 0;
};

struct CountRecord {
  std::uint32_t window = 0;  // from 0
  std::uint32_t frame = 0;
  std::uint32_t block = 0;
  std::uint64_t runs = 0;
  std::int64_t instructions = 0;
};

}  // namespace tracegate::plugin
