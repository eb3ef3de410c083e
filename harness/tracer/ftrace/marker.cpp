// Text that the workload writes to trace_marker.

#include <unistd.h>

#include "sys/machine.h"
#include "tracefs/marker_instance.h"
#include "tracer/ftrace/trace_buffer.h"

namespace tracegate {
namespace {

// Users' programs know only the top level's file.
Tracefs choose_buffer(const Attachment& attachment, Undo& undo) {
  const Tracefs top = Tracefs::open();
  const bool is_builtin = attachment.program == helper_program("tracegate-workload");
  return is_builtin ? top.make_instance(marker_instance(getpid()), undo) : unused_top_level(top);
}

class Markers : public Tracer {
 public:
  explicit Markers(const Attachment& attachment)
      : pattern_(attachment.settings.text("match")),
        buffer_(choose_buffer(attachment, undo_), attachment, undo_),
        format_(buffer_.files(), "ftrace/print") {
    buffer_.files().set("options/markers", "1", undo_);
    // A write fails while the buffer is off, which could fail the workload. So it stays on.
    buffer_.start();
  }

  void start() override {
    buffer_.drain([](TraceRecord) {});
  }

  Observation stop() override {
    Observation observation{.trace = buffer_.first_lines()};
    const std::size_t text_offset = format_.field("buf").offset;
    observation.lost = buffer_.drain([&](TraceRecord record) {
      if (format_.matches(record) && matches(record.subspan(text_offset))) ++observation.seen;
    });
    return observation;
  }

  // A marker costs a hundred plain calls.
  std::uint64_t longest_round() const override { return 10'000; }

 private:
  bool matches(TraceRecord bytes) const {
    if (pattern_.empty()) return true;
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return matches_glob(std::string(trim(text.substr(0, text.find('\0')))), pattern_);
  }

  Undo undo_;
  std::string pattern_;
  TraceBuffer buffer_;
  EventFormat format_;
};

std::string examine_marker() {
  return (Tracefs::open().path() / "trace_marker").string();
}

}  // namespace

TracerType trace_marker_type() {
  return {{.type = "trace-marker",
           .keys = with_buffer_keys({{"match", KeyType::text}}),
           .check = check_buffer_keys},
          attach_as<Markers>,
          examine_marker};
}

}  // namespace tracegate
