#include <fmt/format.h>

#include "tracer/ftrace/trace_events.h"

namespace tracegate {
namespace {

constexpr std::string_view metric_prefix = "events.";

class Tracepoints : public Tracer {
 public:
  explicit Tracepoints(const Attachment& attachment)
      : named_(attachment.settings.texts("events")),
        top_(tracefs_with({feature::events})),
        events_(find_events(top_, named_)),
        recorder_(top_, events_, attachment, undo_) {}

  void start() override { recorder_.start(); }

  Observation stop() override {
    Observation observation = recorder_.stop();
    for (std::size_t i = 0; i < events_.size(); ++i) {
      const std::string name = join(split(events_[i], "/"), ":");
      // A glob may match hundreds that never fire.
      if (recorder_.counts()[i] == 0 && !is_one_of(name, named_)) continue;
      observation.gauges[std::string(metric_prefix) + name] =
          per_operation(recorder_.counts()[i], "events/op");
    }
    return observation;
  }

 private:
  Undo undo_;
  Strings named_;
  Tracefs top_;
  Strings events_;
  EventRecorder recorder_;
};

std::optional<SettingProblem> check_tracepoint(const Settings& settings) {
  const auto problem = check_event_list(settings, "events");
  return problem ? problem : check_fetch_keys(settings);
}

bool tracepoint_reports(const Settings& settings, std::string_view metric) {
  return is_metric_of_events(settings, metric_prefix, metric);
}

std::string examine_tracepoint() {
  const Tracefs top = tracefs_with({feature::events});
  return fmt::format(
      "{} events{}", split(top.read("available_events")).size(),
      top.has("events/syscalls") ? "" : "; none for single system calls (CONFIG_FTRACE_SYSCALLS)");
}

}  // namespace

TracerType tracepoint_type() {
  const std::vector<Key> keys =
      with_buffer_keys({{"events", KeyType::texts, true}, {"filter", KeyType::text}});
  return {
      {"tracepoint", keys, check_tracepoint, tracepoint_reports}, attach_as<Tracepoints>, examine_tracepoint};
}

}  // namespace tracegate
