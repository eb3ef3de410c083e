// The tracers of ftrace that leave a record for each event.

#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "base/error.h"
#include "sys/machine.h"
#include "tracer/ftrace/ftrace.h"

namespace tracegate {
namespace {

class FunctionTracer : public Tracer {
 public:
  explicit FunctionTracer(const Attachment& attachment)
      : symbols_(attachment.symbols),
        commands_(attachment.settings.texts("commands")),
        buffer_(buffer_for_tracer(Tracefs::open(), "function", undo_), attachment, undo_),
        named_(filter_functions(buffer_.files(), attachment, undo_)),
        call_(buffer_.files(), "ftrace/function") {
    if (!named_.empty()) symbols_.require_addresses();
    const Tracefs& files = buffer_.files();
    if (is_one_of("func-no-repeats", attachment.settings.texts("options")))
      repeats_.emplace(files, "ftrace/func_repeats");
    command_takes_snapshot_ = std::ranges::any_of(
        commands_, [](const std::string& command) { return split(command, ":").at(1) == "snapshot"; });
    has_snapshot_ = command_takes_snapshot_ || attachment.settings.flag("snapshot");
    if (has_snapshot_) {
      feature::snapshots.require_in(files);
      undo_.push({UndoStep::Kind::write, files.path() / "snapshot", "0"});
      files.write("snapshot", "1");
    }
    watch_functions_of(attachment.pid, files, undo_);
    files.set("current_tracer", "function", undo_);
    // So that a command that the kernel refuses is the tracer's fault, and not the workload's.
    arm_commands();
    armed_.reset();
  }

  void start() override {
    buffer_.start();
    arm_commands();
  }

  Observation stop() override {
    armed_.reset();
    buffer_.stop();
    Observation observation;
    std::unordered_map<std::uint64_t, std::uint64_t> calls;
    std::uint64_t records = 0;
    const RecordField address = call_.field("ip");
    const RecordVisitor count = [&](TraceRecord record) {
      ++records;
      if (call_.matches(record)) ++calls[address.read(record)];
      if (repeats_ && repeats_->matches(record)) {
        calls[repeats_->field("ip").read(record)] += repeats_->field("count").read(record);
      }
    };
    if (has_snapshot_) {
      drain_with_snapshot(count, observation);
    } else {
      observation.trace = buffer_.first_lines();
      observation.lost = buffer_.drain(count);
    }

    std::map<std::string, std::uint64_t> calls_by_name;
    for (const auto& [function, times] : calls) {
      observation.seen += times;
      if (!named_.empty()) calls_by_name[symbols_.name_at(function)] += times;
    }
    for (const auto& [given, usual] : named_) {
      observation.gauges[calls_prefix + given] = per_operation(calls_by_name[usual], "calls/op");
    }
    // Stack traces are records too, and one record may stand for many repeats.
    if (observation.seen > 0 && records != observation.seen) estimate_lost_events(observation, records);
    return observation;
  }

 private:
  // Commands heed no pid filter, so our own reading of the buffer would set them off if they stayed.
  void arm_commands() {
    Undo& armed = armed_.emplace();
    for (const std::string& command : commands_) {
      try {
        armed.change({UndoStep::Kind::append, buffer_.files().path() / "set_ftrace_filter", "!" + command},
                     [&] { buffer_.files().append("set_ftrace_filter", command); });
      } catch (const SystemError& error) {
        throw SystemError(fmt::format("the kernel refused the filter command '{}'; see that its function and "
                                      "event exist",
                                      command),
                          error.code());
      }
    }
  }

  // A snapshot swaps two buffers, so the round's records lie in both. Only the live one has statistics.
  void drain_with_snapshot(const RecordVisitor& count, Observation& observation) {
    // More than a page holds, so that some are left.
    constexpr std::uint64_t most_left = 400;
    const Tracefs& files = buffer_.files();
    if (!command_takes_snapshot_) files.write("snapshot", "1");
    drain_ring_buffers(files, count);
    observation.lost = lost_records(files);
    files.write("snapshot", "1");
    drain_ring_buffers(files, count, most_left);
    observation.trace = end_of_trace(files.read("trace"));
    drain_ring_buffers(files, count);
    observation.lost += lost_records(files);
    // Only now, since `trace` hides all that is older than the last clearing of either.
    buffer_.clear();
    files.write("snapshot", "1");
    buffer_.clear();
  }

  KernelSymbols& symbols_;
  Undo undo_;
  std::optional<Undo> armed_;
  Strings commands_;
  TraceBuffer buffer_;
  std::map<std::string, std::string> named_;
  EventFormat call_;
  std::optional<EventFormat> repeats_;
  bool has_snapshot_ = false;
  bool command_takes_snapshot_ = false;
};

// blk, branch and mmiotrace run only at the top level, and have no pid filter.
Tracefs top_level_for(const Attachment& attachment) {
  if (attachment.settings.text("tracer") == "mmiotrace" && !attachment.in_guest && online_cpus().size() > 1) {
    throw Unsupported("mmiotrace takes all CPUs but one offline; use a guest kernel, or boot with maxcpus=1");
  }
  return unused_top_level(Tracefs::open());
}

Attachment for_all_tasks(Attachment attachment) {
  attachment.pid.reset();
  return attachment;
}

class PlainTracer : public Tracer {
 public:
  explicit PlainTracer(const Attachment& attachment)
      : tracer_(attachment.settings.text("tracer")),
        devices_(attachment.settings.texts("devices")),
        buffer_(top_level_for(attachment), for_all_tasks(attachment), undo_) {
    buffer_.files().set("current_tracer", tracer_, undo_);
  }

  void start() override {
    // The workload's set-up, which comes after ours, may make the device.
    if (tracer_ == "blk" && !watches_devices_) watch_devices();
    // mmiotrace resets the kernel's count of losses when it starts, so ours has to follow.
    if (tracer_ == "mmiotrace") buffer_.clear();
    buffer_.start();
  }

  Observation stop() override {
    buffer_.stop();
    Observation observation{.trace = buffer_.first_lines()};
    observation.lost = buffer_.drain([&](TraceRecord) { ++observation.seen; });
    return observation;
  }

 private:
  void watch_devices() {
    Strings known;
    for (const fs::path& device : list_folder("/sys/class/block")) known.push_back(device.filename());
    if (known.empty()) throw Error("there is no block device to trace");
    if (devices_.empty()) {
      for (const fs::path& disk : list_folder("/sys/block")) {
        if (trim(read_file(disk / "size")) != "0") devices_.push_back(disk.filename());
      }
    }
    for (const std::string& device : std::set(devices_.begin(), devices_.end())) {
      if (!is_one_of(device, known)) {
        throw Error(fmt::format("there is no block device '{}'; {}", device, suggest(device, known)));
      }
      const std::string switch_file = fmt::format("/sys/class/block/{}/trace/enable", device);
      require_unused(buffer_.files(), switch_file.c_str());
      buffer_.files().set(switch_file, "1", undo_);
    }
    watches_devices_ = true;
  }

  Undo undo_;
  std::string tracer_;
  Strings devices_;
  TraceBuffer buffer_;
  bool watches_devices_ = false;
};

}  // namespace

std::unique_ptr<Tracer> attach_function_tracer(const Attachment& attachment) {
  return attach_as<FunctionTracer>(attachment);
}

std::unique_ptr<Tracer> attach_plain_tracer(const Attachment& attachment) {
  return attach_as<PlainTracer>(attachment);
}

}  // namespace tracegate
