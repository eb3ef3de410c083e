#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "sys/tracefs.h"

namespace tracegate {

using TraceRecord = std::span<const std::byte>;

// Where an event's records keep one integer field.
struct RecordField {
  std::size_t offset = 0;
  std::size_t size = 0;

  std::uint64_t read(TraceRecord record) const;
};

// The layout of one event's records, from its `format` file.
class EventFormat {
 public:
  // `event` is "system/name".
  EventFormat(const Tracefs& tracefs, std::string_view event);

  bool matches(TraceRecord record) const { return type_.read(record) == id_; }
  RecordField field(const std::string& name) const;

 private:
  std::string event_;
  std::uint64_t id_ = 0;
  std::vector<std::pair<std::string, RecordField>> fields_;
  RecordField type_;
};

// Consumes all that the binary ring buffers hold, one CPU after another.
void drain_ring_buffers(const Tracefs& tracefs, const std::function<void(TraceRecord)>& on_record);

// Records overwritten or dropped on all CPUs since the buffers were last cleared.
std::uint64_t lost_records(const Tracefs& tracefs);

}  // namespace tracegate
