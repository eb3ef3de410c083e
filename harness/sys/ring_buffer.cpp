#include "sys/ring_buffer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <memory>

extern "C" {
#include <event-parse.h>
#include <kbuffer.h>
}

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace tracegate {

std::uint64_t RecordField::read(TraceRecord record) const {
  if (size > sizeof(std::uint64_t) || offset + size > record.size())
    throw Error("a trace record is too short");
  std::uint64_t value = 0;
  std::memcpy(&value, record.data() + offset, size);
  return value;
}

EventFormat::EventFormat(const Tracefs& tracefs, std::string_view event) : event_(event) {
  const std::string text = tracefs.read(fs::path("events") / event / "format");
  const std::unique_ptr<tep_handle, decltype(&tep_free)> parser(tep_alloc(), tep_free);
  tep_set_loglevel(TEP_LOG_NONE);
  tep_event* parsed = nullptr;
  tep_parse_format(parser.get(), &parsed, text.data(), text.size(), "events");
  if (parsed == nullptr) throw Error("cannot parse the format of the event " + event_);
  id_ = parsed->id;
  for (const tep_format_field* list : {parsed->format.common_fields, parsed->format.fields}) {
    for (const tep_format_field* entry = list; entry != nullptr; entry = entry->next) {
      fields_.emplace_back(entry->name, RecordField{static_cast<std::size_t>(entry->offset),
                                                    static_cast<std::size_t>(entry->size)});
    }
  }
  type_ = field("common_type");
}

RecordField EventFormat::field(const std::string& name) const {
  for (const auto& [field_name, place] : fields_) {
    if (field_name == name) return place;
  }
  throw Error(fmt::format("the event {} has no field '{}'", event_, name));
}

void drain_ring_buffers(const Tracefs& tracefs, const std::function<void(TraceRecord)>& on_record) {
  const std::unique_ptr<kbuffer, decltype(&kbuffer_free)> parser(
      kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE), kbuffer_free);
  // Each read gives one sub-buffer, and none is larger than this.
  std::vector<std::byte> page(std::size_t{512} << 10);
  for (const fs::path& cpu : list_folder(tracefs.path() / "per_cpu")) {
    const Fd pipe = Fd::open(cpu / "trace_pipe_raw", O_RDONLY | O_NONBLOCK);
    ssize_t size = 0;
    while ((size = read(pipe.get(), page.data(), page.size())) > 0) {
      kbuffer_load_subbuffer(parser.get(), page.data());
      unsigned long long time = 0;
      for (void* record = kbuffer_read_event(parser.get(), &time); record != nullptr;
           record = kbuffer_next_event(parser.get(), &time)) {
        on_record(
            {static_cast<std::byte*>(record), static_cast<std::size_t>(kbuffer_event_size(parser.get()))});
      }
    }
    // A CPU that is offline has no buffer.
    if (size < 0 && errno != EAGAIN && errno != ENODEV) throw SystemError("cannot read trace_pipe_raw");
  }
}

std::uint64_t lost_records(const Tracefs& tracefs) {
  std::uint64_t lost = 0;
  for (const fs::path& cpu : list_folder(tracefs.path() / "per_cpu")) {
    for (const std::string& line : split(read_file(cpu / "stats"), "\n")) {
      const Strings parts = split(line, ":");
      if (parts.size() == 2 && is_one_of(parts[0], {"overrun", "commit overrun", "dropped events"})) {
        lost += parse_unsigned(trim(parts[1])).value_or(0);
      }
    }
  }
  return lost;
}

}  // namespace tracegate
