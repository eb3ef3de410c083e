#include "tracefs/ring_buffer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <mutex>

extern "C" {
#include <event-parse.h>
#include <kbuffer.h>
}

#include "base/fd.h"
#include "base/text.h"

namespace tracegate {

namespace {

std::string_view bytes_of(TraceRecord record, std::size_t offset, std::size_t size) {
  if (offset + size > record.size()) throw Error("a trace record is too short");
  return {reinterpret_cast<const char*>(record.data()) + offset, size};
}

std::uint64_t integer_of(TraceRecord record, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes_of(record, offset, size).data(), std::min(size, sizeof value));
  return value;
}

RecordField::Kind kind_of(const tep_format_field& field) {
  using Kind = RecordField::Kind;
  // The parser takes any array of bytes for a string.
  const bool is_text = (field.flags & TEP_FIELD_IS_STRING) != 0 && contains(field.type, "char") &&
                       !contains(field.type, "unsigned");
  if (is_text) return (field.flags & TEP_FIELD_IS_DYNAMIC) != 0 ? Kind::dynamic_text : Kind::text;
  return (field.flags & TEP_FIELD_IS_ARRAY) != 0 || field.size > 8 ? Kind::array : Kind::integer;
}

std::uint64_t sum_of_statistics(const fs::path& cpu, const Strings& names) {
  std::uint64_t sum = 0;
  // A CPU that is offline has no buffer.
  for (const std::string& line : split(try_read_file(cpu / "stats").value_or(""), "\n")) {
    const Strings parts = split(line, ":");
    if (parts.size() == 2 && is_one_of(parts[0], names)) sum += parse_unsigned(trim(parts[1])).value_or(0);
  }
  return sum;
}

std::uint64_t sum_over_cpus(const Tracefs& tracefs, const Strings& names) {
  std::uint64_t sum = 0;
  for (const fs::path& cpu : list_folder(tracefs.path() / "per_cpu")) sum += sum_of_statistics(cpu, names);
  return sum;
}

}  // namespace

std::uint64_t RecordField::read(TraceRecord record) const {
  return integer_of(record, offset, size);
}

std::optional<std::string> RecordField::read_text(TraceRecord record) const {
  if (kind == Kind::array) return "[...]";
  if (kind == Kind::integer) {
    const std::uint64_t value = read(record);
    const std::size_t unused_bits = (64 - size * 8) % 64;
    return is_signed ? std::to_string(static_cast<std::int64_t>(value << unused_bits) >> unused_bits)
                     : std::to_string(value);
  }
  std::string_view text = bytes_of(record, offset, size);
  if (kind == Kind::dynamic_text) {
    // Its length and its place; a relative place counts from the end of this field.
    const std::uint64_t where = read(record);
    if (where >> 16 == 0) return std::nullopt;
    text =
        bytes_of(record, (where & 0xffff) + (contains(type, "__rel_loc") ? offset + size : 0), where >> 16);
  }
  return std::string(text.substr(0, text.find('\0')));
}

EventFormat::EventFormat(const Tracefs& tracefs, std::string_view event)
    : EventFormat(tracefs.read(fs::path("events") / event / "format")) {}

EventFormat::EventFormat(const std::string& format) {
  // The parser keeps its input in globals.
  static std::mutex parsing;
  const std::lock_guard lock(parsing);
  const std::unique_ptr<tep_handle, decltype(&tep_free)> parser(tep_alloc(), tep_free);
  tep_set_loglevel(TEP_LOG_NONE);
  // Only the fields are needed, and the print format is the slow and fragile part.
  const std::string layout = format.substr(0, format.find("print fmt:")) + "print fmt: \"\"\n";
  tep_event* parsed = nullptr;
  tep_parse_format(parser.get(), &parsed, layout.data(), layout.size(), "events");
  if (parsed == nullptr) throw Error("cannot parse the format of an event: " + first_line(format));
  id_ = parsed->id;
  for (const tep_format_field* entry = parsed->format.fields; entry != nullptr; entry = entry->next) {
    const bool is_hex = contains(entry->type, "*") || contains(format, fmt::format(" {}=0x%", entry->name));
    fields_.push_back({entry->name, entry->type, static_cast<std::size_t>(entry->offset),
                       static_cast<std::size_t>(entry->size), kind_of(*entry),
                       (entry->flags & TEP_FIELD_IS_SIGNED) != 0, is_hex});
  }
}

std::uint64_t EventFormat::id_of(TraceRecord record) {
  return integer_of(record, 0, sizeof(std::uint16_t));
}

const RecordField* EventFormat::find(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &RecordField::name);
  return found == fields_.end() ? nullptr : &*found;
}

const RecordField& EventFormat::field(std::string_view name) const {
  const RecordField* const found = find(name);
  if (found == nullptr) throw Error(fmt::format("an event lacks its field '{}'", name));
  return *found;
}

void drain_ring_buffers(const Tracefs& tracefs, const RecordVisitor& on_record, std::uint64_t most_left) {
  const std::unique_ptr<kbuffer, decltype(&kbuffer_free)> parser(
      kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE), kbuffer_free);
  // Each read gives one sub-buffer, and none is larger than this.
  std::vector<std::byte> page(std::size_t{512} << 10);
  for (const fs::path& cpu : list_folder(tracefs.path() / "per_cpu")) {
    const std::uint64_t held = sum_of_statistics(cpu, {"entries"});
    if (held <= most_left) continue;
    const Fd pipe = Fd::open(cpu / "trace_pipe_raw", O_RDONLY | O_NONBLOCK);
    ssize_t size = 0;
    std::uint64_t taken = 0;
    while (taken < held - most_left && (size = read(pipe.get(), page.data(), page.size())) > 0) {
      kbuffer_load_subbuffer(parser.get(), page.data());
      unsigned long long time = 0;
      for (void* record = kbuffer_read_event(parser.get(), &time); record != nullptr;
           record = kbuffer_next_event(parser.get(), &time)) {
        ++taken;
        on_record(
            {static_cast<std::byte*>(record), static_cast<std::size_t>(kbuffer_event_size(parser.get()))});
      }
    }
    if (size < 0 && errno != EAGAIN) throw SystemError("cannot read trace_pipe_raw");
  }
}

std::uint64_t held_records(const Tracefs& tracefs) {
  return sum_over_cpus(tracefs, {"entries"});
}

std::uint64_t lost_records(const Tracefs& tracefs) {
  return sum_over_cpus(tracefs, {"overrun", "commit overrun", "dropped events"});
}

}  // namespace tracegate
