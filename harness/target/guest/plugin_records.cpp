#include "target/guest/plugin_records.h"

#include <cstring>
#include <map>

#include "base/error.h"

namespace tracegate {
namespace {

void require(bool holds) {
  if (!holds) throw Error("the QEMU plugin's counts are damaged");
}

std::string_view take_bytes(std::string_view& text, std::size_t size) {
  require(text.size() >= size);
  const std::string_view bytes = text.substr(0, size);
  text.remove_prefix(size);
  return bytes;
}

template <typename Record>
Record take(std::string_view& text) {
  Record record{};
  std::memcpy(&record, take_bytes(text, sizeof record).data(), sizeof record);
  return record;
}

std::vector<PluginRecords::Instruction> split_code(std::string_view code) {
  std::vector<PluginRecords::Instruction> instructions;
  while (!code.empty()) {
    const std::string_view bytes = take_bytes(code, take<std::uint8_t>(code));
    instructions.emplace_back(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  }
  return instructions;
}

}  // namespace

PluginRecords::PluginRecords(std::string_view text) {
  using namespace plugin;
  const auto file = [&]<typename Record>(std::vector<Record> Window::*kind) {
    const auto record = take<Record>(text);
    require(record.block < blocks.size() && record.window < windows.size());
    return (windows[record.window].*kind).emplace_back(record);
  };
  while (!text.empty()) {
    const Tag tag = take<Tag>(text);
    if (tag == Tag::block) {
      blocks.push_back(take<BlockRecord>(text));
      instructions.push_back(split_code(take_bytes(text, blocks.back().code_size)));
    } else if (tag == Tag::frame) {
      const auto frame = take<FrameRecord>(text);
      require(frame.parent < frames.size() && frame.site < blocks.size());
      frames.push_back(frame);
    } else if (tag == Tag::runs) {
      file(&Window::runs);
    } else if (tag == Tag::line) {
      file(&Window::lines);
    } else if (tag == Tag::too_many_lines) {
      has_all_lines = false;
    } else if (tag == Tag::cut) {
      const CutRecord cut = file(&Window::cuts);
      require(cut.first <= instructions[cut.block].size());
    } else {
      require(tag == Tag::count);
      require(file(&Window::by_stack).frame < frames.size());
    }
  }
}

const PluginRecords::Window& PluginRecords::window(std::uint32_t number) const {
  require(number < windows.size());
  return windows[number];
}

Windows mean_round(std::span<const Windows> rounds) {
  std::map<std::uint32_t, WindowWeight> parts;
  for (const Windows& round : rounds) {
    for (const WindowWeight& part : round) {
      parts[part.window] = {part.window, part.kernel_only,
                            parts[part.window].weight + part.weight / static_cast<double>(rounds.size())};
    }
  }
  Windows mean;
  for (const auto& [window, part] : parts) mean.push_back(part);
  return mean;
}

}  // namespace tracegate
