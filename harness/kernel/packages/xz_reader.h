#pragma once

#include <lzma.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/files.h"

namespace tracegate {

// Decodes xz data from any position. dpkg compresses in blocks, so only the block that holds the position
// need be decoded to get there, and several can be decoded at once. Damage is an Error.
class XzReader {
 public:
  // Where the compressed data lies in its file.
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  // `position` counts decoded bytes.
  XzReader(const fs::path& file, Extent extent, std::uint64_t position, unsigned threads);

  // The next part, valid until the next call. Empty at the end.
  std::string_view read();

 private:
  struct Closer {
    void operator()(lzma_stream* stream) const;
  };

  std::string read_at(std::uint64_t offset, std::uint64_t size) const;
  void seek_to_block();
  void feed(std::string input);

  Fd file_;
  Extent unread_;
  std::uint64_t to_discard_;
  bool is_whole_ = true;  // false once blocks are skipped: the stream then has no proper end
  bool has_ended_ = false;
  std::unique_ptr<lzma_stream, Closer> stream_;
  std::string input_;
  std::string output_;
};

}  // namespace tracegate
