#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tracefs/tracefs.h"

namespace tracegate {

using TraceRecord = std::span<const std::byte>;

// Where and how an event's records keep one field.
struct RecordField {
  enum class Kind { integer, text, dynamic_text, array };

  std::string name;
  std::string type;  // as the format declares it
  std::size_t offset = 0;
  std::size_t size = 0;
  Kind kind = Kind::integer;
  bool is_signed = false;
  bool is_hex = false;  // the kernel prints it so

  bool is_text() const { return kind == Kind::text || kind == Kind::dynamic_text; }
  // Of an integer.
  std::uint64_t read(TraceRecord record) const;
  // An integer comes in decimal. Nothing for a string that the kernel could not read.
  std::optional<std::string> read_text(TraceRecord record) const;
};

// The layout of one event's records, from its `format` file.
class EventFormat {
 public:
  explicit EventFormat(const std::string& format);
  // `event` is "system/name".
  EventFormat(const Tracefs& tracefs, std::string_view event);

  std::uint64_t id() const { return id_; }
  static std::uint64_t id_of(TraceRecord record);
  bool matches(TraceRecord record) const { return id_of(record) == id_; }

  // The event's own, without those that all events have.
  const std::vector<RecordField>& fields() const { return fields_; }
  const RecordField* find(std::string_view name) const;
  const RecordField& field(std::string_view name) const;

 private:
  std::uint64_t id_ = 0;
  std::vector<RecordField> fields_;
};

using RecordVisitor = std::function<void(TraceRecord)>;

// Consumes what the binary ring buffers hold, one CPU after another, but does not chase what comes meanwhile.
// It goes a page at a time, and stops once a CPU has no more than `most_left` records.
void drain_ring_buffers(const Tracefs& tracefs, const RecordVisitor& on_record, std::uint64_t most_left = 0);

// The records that the buffers of all CPUs hold.
std::uint64_t held_records(const Tracefs& tracefs);

// Records overwritten or dropped on all CPUs since the buffers were last cleared.
std::uint64_t lost_records(const Tracefs& tracefs);

}  // namespace tracegate
