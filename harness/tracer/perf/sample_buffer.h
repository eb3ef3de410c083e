#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/fd.h"
#include "base/text.h"

namespace tracegate {

// Zero if the record is too short.
template <typename Value>
Value field_at(std::string_view record, std::size_t offset) {
  Value value{};
  if (offset + sizeof value <= record.size()) std::memcpy(&value, record.data() + offset, sizeof value);
  return value;
}

// The ring of a perf event, which must outlive it.
class SampleBuffer {
 public:
  // 0 for as much as is allowed, up to 4 MiB.
  SampleBuffer(const Fd& event, std::uint64_t wanted_kb);
  SampleBuffer(const SampleBuffer&) = delete;
  SampleBuffer& operator=(const SampleBuffer&) = delete;
  ~SampleBuffer();

  void share_with(const Fd& event) const;
  // Returns whether the buffer had no room for another record like them.
  bool move_records_to(Strings& records);

 private:
  int event_;
  void* memory_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tracegate
