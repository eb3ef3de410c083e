#include "kernel/packages/xz_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"

namespace tracegate {
namespace {

constexpr std::uint64_t part_size = 256 << 10;
constexpr std::uint64_t memory_limit = std::uint64_t{1} << 30;
constexpr std::uint64_t largest_index = 16 << 20;

const std::uint8_t* bytes_of(const std::string& text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

lzma_ret start_decoder(lzma_stream* stream, [[maybe_unused]] unsigned threads) {
#if LZMA_VERSION >= 50040002
  if (threads > 1) {
    const lzma_mt options{.flags = LZMA_CONCATENATED,
                          .threads = threads,
                          .memlimit_threading = memory_limit,
                          .memlimit_stop = memory_limit};
    return lzma_stream_decoder_mt(stream, &options);
  }
#endif
  return lzma_stream_decoder(stream, memory_limit, LZMA_CONCATENATED);
}

}  // namespace

void XzReader::Closer::operator()(lzma_stream* stream) const {
  lzma_end(stream);
  delete stream;
}

XzReader::XzReader(const fs::path& file, Extent extent, std::uint64_t position, unsigned threads)
    : file_(Fd::open(file, O_RDONLY)),
      unread_(extent),
      to_discard_(position),
      stream_(new lzma_stream{}),
      output_(part_size, '\0') {
  if (start_decoder(stream_.get(), threads) != LZMA_OK) throw Error("cannot start an xz decoder");
  if (position > 0) seek_to_block();
}

std::string XzReader::read_at(std::uint64_t offset, std::uint64_t size) const {
  std::string data(size, '\0');
  if (checked(pread(file_.get(), data.data(), size, static_cast<off_t>(offset)), "cannot read") <
      std::ssize(data)) {
    throw Error("the xz data ends early");
  }
  return data;
}

// Without a usable index, decoding starts at the beginning.
void XzReader::seek_to_block() {
  constexpr std::uint64_t frame = LZMA_STREAM_HEADER_SIZE;  // of the header, and of the footer
  if (unread_.size < 2 * frame) return;
  const std::uint64_t footer_offset = unread_.offset + unread_.size - frame;
  lzma_stream_flags footer{};
  if (lzma_stream_footer_decode(&footer, bytes_of(read_at(footer_offset, frame))) != LZMA_OK) return;
  if (footer.backward_size > std::min(unread_.size - 2 * frame, largest_index)) return;

  const std::uint64_t index_offset = footer_offset - footer.backward_size;
  const std::string encoded = read_at(index_offset, footer.backward_size);
  lzma_index* index = nullptr;
  std::uint64_t limit = memory_limit;
  std::size_t used = 0;
  if (lzma_index_buffer_decode(&index, &limit, nullptr, bytes_of(encoded), &used, encoded.size()) !=
      LZMA_OK) {
    return;
  }
  lzma_index_iter found{};
  lzma_index_iter_init(&found, index);
  // The index of the last of several streams does not cover the others.
  const bool is_usable =
      lzma_index_file_size(index) == unread_.size && lzma_index_iter_locate(&found, to_discard_) == 0;
  lzma_index_end(index, nullptr);
  if (!is_usable) return;

  // The decoder gets the stream's header, then the blocks from this one on, but not the index of them all.
  feed(read_at(unread_.offset, frame));
  unread_.offset += found.block.compressed_file_offset;
  unread_.size = index_offset - unread_.offset;
  to_discard_ -= found.block.uncompressed_file_offset;
  is_whole_ = false;
}

void XzReader::feed(std::string input) {
  input_ = std::move(input);
  stream_->next_in = bytes_of(input_);
  stream_->avail_in = input_.size();
}

std::string_view XzReader::read() {
  while (!has_ended_) {
    if (stream_->avail_in == 0 && unread_.size > 0) {
      feed(read_at(unread_.offset, std::min(unread_.size, part_size)));
      unread_ = {unread_.offset + input_.size(), unread_.size - input_.size()};
    }
    stream_->next_out = reinterpret_cast<std::uint8_t*>(output_.data());
    stream_->avail_out = output_.size();
    const lzma_ret status = lzma_code(stream_.get(), unread_.size == 0 ? LZMA_FINISH : LZMA_RUN);
    has_ended_ = status == LZMA_STREAM_END || (status == LZMA_BUF_ERROR && !is_whole_);
    if (status != LZMA_OK && !has_ended_) throw Error("the xz data cannot be decoded");

    const std::string_view part(output_.data(), output_.size() - stream_->avail_out);
    const std::size_t discarded = std::min<std::uint64_t>(to_discard_, part.size());
    to_discard_ -= discarded;
    if (discarded < part.size()) return part.substr(discarded);
  }
  return {};
}

}  // namespace tracegate
