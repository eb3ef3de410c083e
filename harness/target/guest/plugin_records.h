#pragma once

// Reads the records of the QEMU plugin. What uses them throws if they make no sense.

#include <span>
#include <string_view>
#include <vector>

#include "arch/instructions.h"
#include "model/code_map.h"
#include "plugin/records.h"

namespace tracegate {

// Block and frame 0 stand for none.
struct PluginRecords {
  struct Window {
    std::vector<plugin::RunsRecord> runs;
    std::vector<plugin::CutRecord> cuts;
    std::vector<plugin::CountRecord> by_stack;
    std::vector<plugin::LineRecord> lines;  // by line, and then by CPU
  };
  using Instruction = std::span<const std::uint8_t>;

  // `text` must outlive this.
  explicit PluginRecords(std::string_view text);

  // Calls `visit` with each record of one kind in the round, and the weight that it has there.
  template <typename Record>
  void for_each(std::vector<Record> Window::*kind, const Windows& round, const auto& visit) const {
    for (const WindowWeight& part : round) {
      if (part.weight == 0) continue;
      for (const Record& record : window(part.window).*kind) {
        if (!part.kernel_only || is_kernel_address(blocks[record.block].address)) visit(record, part.weight);
      }
    }
  }
  const Window& window(std::uint32_t number) const;

  std::vector<plugin::BlockRecord> blocks{1};
  std::vector<std::vector<Instruction>> instructions{1};  // of each block
  std::vector<plugin::FrameRecord> frames{1};
  std::vector<Window> windows{plugin::most_windows};
  bool has_all_lines = true;
};

// The windows of all rounds, weighted to give their mean.
Windows mean_round(std::span<const Windows> rounds);

}  // namespace tracegate
