#include "arch/x86_64/bzimage.h"

namespace tracegate::x86_64 {
namespace {

// Offsets in the setup header of the x86 boot protocol.
constexpr std::size_t setup_sectors_offset = 0x1f1;
constexpr std::size_t payload_paragraphs_offset = 0x1f4;
constexpr std::size_t magic_offset = 0x202;
constexpr std::size_t version_pointer_offset = 0x20e;
constexpr std::size_t header_end = 0x238;
constexpr std::size_t compressed_start_offset = 0x248;
constexpr std::size_t compressed_size_offset = 0x24c;

std::size_t little_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (std::size_t i = bytes.size(); i > 0; --i)
    value = value << 8 | static_cast<unsigned char>(bytes[i - 1]);
  return value;
}

std::size_t setup_size(std::string_view start) {
  return (little_endian(start.substr(setup_sectors_offset, 1)) + 1) * 512;
}

}  // namespace

std::optional<BootHeader> bzimage_header(std::string_view start) {
  if (start.size() < header_end || start.substr(magic_offset, 4) != "HdrS") return std::nullopt;
  // The header rounds the size up to 16 bytes.
  BootHeader header{.least_size = setup_size(start) +
                                  little_endian(start.substr(payload_paragraphs_offset, 4)) * 16 - 15};
  const std::size_t pointer = little_endian(start.substr(version_pointer_offset, 2));
  if (pointer == 0 || pointer + 0x200 >= start.size()) return header;
  const std::string_view version = start.substr(pointer + 0x200, 64);
  header.release = version.substr(0, version.find_first_of(std::string_view(" \0", 2)));
  return header;
}

std::string_view bzimage_payload(std::string_view image) {
  if (image.size() < compressed_size_offset + 4) return {};
  const std::size_t start = setup_size(image) + little_endian(image.substr(compressed_start_offset, 4));
  std::string_view payload =
      image.substr(std::min(start, image.size()), little_endian(image.substr(compressed_size_offset, 4)));
  // The build appends the unpacked size, unless gzip's own trailer ends with it.
  if (payload.size() >= 4 && !payload.starts_with("\x1f\x8b")) payload.remove_suffix(4);
  return payload;
}

}  // namespace tracegate::x86_64
