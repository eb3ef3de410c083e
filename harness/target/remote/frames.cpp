#include "target/remote/frames.h"

#include <cstdint>
#include <cstring>

#include "base/error.h"

namespace tracegate {
namespace {

constexpr std::size_t frame_header_size = 1 + sizeof(std::uint32_t);
constexpr std::size_t longest_frame = std::size_t{16} << 20;

}  // namespace

std::string encode_frame(RelayFrame::Kind kind, std::string_view body) {
  const auto size = static_cast<std::uint32_t>(body.size());
  std::string frame(frame_header_size, static_cast<char>(kind));
  std::memcpy(&frame[1], &size, sizeof size);
  return frame.append(body);
}

std::optional<RelayFrame> FrameReader::take() {
  if (unread_.size() < frame_header_size) return std::nullopt;
  std::uint32_t size = 0;
  std::memcpy(&size, &unread_[1], sizeof size);
  if (size > longest_frame) throw Error("the other machine broke the protocol");
  if (unread_.size() < frame_header_size + size) return std::nullopt;
  RelayFrame frame{static_cast<RelayFrame::Kind>(unread_[0]), unread_.substr(frame_header_size, size)};
  unread_.erase(0, frame_header_size + size);
  return frame;
}

}  // namespace tracegate
