#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/fd.h"
#include "tracer/ftrace/trace_events.h"
#include "tracer/user_place.h"

namespace tracegate {
namespace {

constexpr std::size_t most_places = 128;

// The kernel raises a semaphore that is given in brackets, in every process that maps the file.
Strings places_in(const fs::path& binary, const Settings& settings) {
  const auto offset = static_cast<std::uint64_t>(settings.count("offset").value_or(0));
  Strings places;
  for (const UserPlace& place : settings.has("usdt") ? marker_places(binary, settings.text("usdt"))
                                                     : function_places(binary, settings.text("function"))) {
    places.push_back(fmt::format("{:#x}", place.offset + offset));
    if (place.semaphore_offset != 0) places.back() += fmt::format("({:#x})", place.semaphore_offset);
  }
  return places;
}

class UprobeTracer : public Tracer {
 public:
  explicit UprobeTracer(const Attachment& attachment)
      : top_(tracefs_with({feature::uprobes})),
        recorder_(top_, {define_event(attachment)}, attachment, undo_) {}

  void start() override { recorder_.start(); }
  Observation stop() override { return recorder_.stop(); }
  // A hit costs hundreds of plain calls.
  std::uint64_t longest_round() const override { return 10'000; }

 private:
  // All places feed one event.
  std::string define_event(const Attachment& attachment) {
    const Settings& settings = attachment.settings;
    const fs::path binary = settings.has("binary")
                                ? binary_to_probe(settings.text("binary"), attachment.program)
                                : attachment.program;
    const Strings places = places_in(binary, settings);
    if (places.size() > most_places) {
      throw Error(fmt::format("that is {} places to probe, and the limit is {}", places.size(), most_places));
    }
    // The kernel's parser has no quoting.
    const Fd file = Fd::open(binary, O_PATH);
    const bool is_plain = binary.native().find_first_of(" \t\r\n#") == std::string::npos;
    const std::string path = is_plain ? binary.native() : fmt::format("/proc/self/fd/{}", file.get());

    std::string event = fmt::format("{0}/{0}", new_tracing_name());
    for (const std::string& place : places) {
      const std::string line = fmt::format("{}:{} {}:{} {}", settings.flag("return") ? 'r' : 'p', event, path,
                                           place, join(settings.texts("arguments"), " "));
      &place == &places.front() ? top_.add("uprobe_events", trim(line), "-:" + event, undo_)
                                : top_.append("uprobe_events", trim(line));
    }
    return event;
  }

  Undo undo_;
  Tracefs top_;
  EventRecorder recorder_;
};

std::optional<SettingProblem> check_uprobe(const Settings& settings) {
  if (settings.has("function") == settings.has("usdt")) {
    return SettingProblem{"", "", "uprobe needs either 'function' or 'usdt'",
                          R"(such as function = "malloc", or usdt = "PROVIDER:NAME")"};
  }
  if (settings.has("usdt") && !is_event_pattern(settings.text("usdt"), false)) {
    return SettingProblem{"usdt", "", fmt::format("'{}' is not a USDT marker", settings.text("usdt")),
                          "write PROVIDER:NAME; `readelf -n` lists those of a file"};
  }
  if (settings.has("usdt") && settings.flag("return")) {
    return SettingProblem{"return", "", "a USDT marker has no return", "probe the function that holds it"};
  }
  const bool is_one_entry = settings.has("function") && !settings.flag("return") &&
                            settings.text("function").find_first_of("*?[") == std::string::npos;
  if (settings.has("offset") && !is_one_entry) {
    return SettingProblem{"offset", "", "'offset' needs a 'function' that is no glob, and no 'return'"};
  }
  return check_fetch_keys(settings);
}

Strings uprobe_files(const Settings& settings, const fs::path& folder) {
  if (!settings.has("binary")) return {};
  return {binary_to_carry(settings.text("binary"), folder)};
}

std::string examine_uprobe() {
  const bool has_semaphores = contains(tracefs_with({feature::uprobes}).read("README"), "ref_ctr_offset");
  return has_semaphores ? "uprobe events, and USDT semaphores"
                        : "uprobe events; no USDT semaphores (Linux 4.20)";
}

}  // namespace

TracerType uprobe_type() {
  const std::vector<Key> keys = with_buffer_keys({{"binary", KeyType::text},
                                                  {"function", KeyType::text},
                                                  {"offset", KeyType::count},
                                                  {"usdt", KeyType::text},
                                                  {"return", KeyType::flag},
                                                  {"arguments", KeyType::texts},
                                                  {"filter", KeyType::text}});
  return {{"uprobe", keys, check_uprobe}, attach_as<UprobeTracer>, examine_uprobe, uprobe_files};
}

}  // namespace tracegate
