#include <fmt/format.h>

#include "tracer/ftrace/trace_events.h"

namespace tracegate {
namespace {

class KprobeTracer : public Tracer {
 public:
  explicit KprobeTracer(const Attachment& attachment)
      : top_(tracefs_with({feature::kprobes})),
        recorder_(top_, {define_event(attachment)}, attachment, undo_) {}

  void start() override {
    missed_at_start_ = missed_kprobes(top_, {name_});
    recorder_.start();
  }

  Observation stop() override {
    Observation observation = recorder_.stop();
    observation.lost += missed_kprobes(top_, {name_}) - missed_at_start_;
    return observation;
  }

 private:
  std::string define_event(const Attachment& attachment) {
    const Settings& settings = attachment.settings;
    const std::string kind = settings.flag("return") ? return_probe_kind(settings.count("maxactive")) : "p";
    add_kprobe(top_, {kind, name_, name_, settings.text("function"), settings.texts("arguments")},
               attachment.symbols, undo_);
    return name_ + "/" + name_;
  }

  Undo undo_;
  Tracefs top_;
  std::string name_ = new_tracing_name();
  EventRecorder recorder_;
  std::uint64_t missed_at_start_ = 0;
};

std::optional<SettingProblem> check_kprobe(const Settings& settings) {
  const std::string place = settings.text("function");
  if (function_at_place(place).empty()) {
    return SettingProblem{"function", "", fmt::format("'{}' is not a function name", place),
                          "write FUNCTION, FUNCTION+OFFSET or MODULE:FUNCTION; a kprobe takes no globs"};
  }
  if (settings.has("maxactive") && !settings.flag("return")) {
    return SettingProblem{"maxactive", "", "'maxactive' has no effect without return = true"};
  }
  if (settings.count("maxactive") > 4096)
    return SettingProblem{"maxactive", "", "'maxactive' is at most 4096"};
  return check_fetch_keys(settings);
}

std::string examine_kprobe() {
  const bool has_names = contains(tracefs_with({feature::kprobes}).read("README"), "<argname>");
  return has_names ? "kprobe events, with arguments by name"
                   : "kprobe events; no arguments by name (Linux 6.5, CONFIG_PROBE_EVENTS_BTF_ARGS)";
}

}  // namespace

TracerType kprobe_type() {
  const std::vector<Key> keys = with_buffer_keys({{"function", KeyType::text, true, function_at_place},
                                                  {"return", KeyType::flag},
                                                  {"arguments", KeyType::texts},
                                                  {"filter", KeyType::text},
                                                  {"maxactive", KeyType::count}});
  return {{"kprobe", keys, check_kprobe}, attach_as<KprobeTracer>, examine_kprobe};
}

}  // namespace tracegate
