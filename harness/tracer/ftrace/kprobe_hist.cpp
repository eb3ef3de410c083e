#include <fmt/format.h>

#include "base/error.h"
#include "tracefs/hist_table.h"
#include "tracer/ftrace/trace_events.h"

namespace tracegate {
namespace {

// The entry probe stores a timestamp for its thread. The return probe turns it into a latency, and passes
// that to a synthetic event, whose histogram we read.
class KprobeHist : public Tracer {
 public:
  explicit KprobeHist(const Attachment& attachment)
      : top_(tracefs_with({feature::kprobes, feature::hist, feature::synthetic})),
        group_(new_tracing_name()),
        // kprobe_profile lists probes without their group, so the names themselves must be unique.
        entry_(group_ + "_entry"),
        return_(group_ + "_return"),
        latency_(group_ + "_latency"),
        instance_(define_events(attachment)) {
    watch_events_of(attachment.pid, instance_);
    const std::string size = fmt::format("size={}", attachment.settings.count("threads").value_or(2048));
    // A bucket's sum gives its mean, which says far more than a power of two.
    add_trigger("synthetic", latency_, "hist:keys=latency.log2:vals=latency");
    add_trigger(group_, entry_, fmt::format("hist:keys=common_pid:entered=common_timestamp:{}", size));
    add_trigger(
        group_, return_,
        fmt::format("hist:keys=common_pid:spent=common_timestamp-$entered:{}:onmatch({}.{}).trace({},$spent)",
                    size, group_, entry_, latency_));
  }

  void start() override { at_start_ = totals(); }

  Observation stop() override {
    Observation observation = totals();
    observation.latency = observation.latency.since(at_start_.latency);
    observation.seen = observation.latency.count();
    observation.lost -= at_start_.lost;
    return observation;
  }

 private:
  // The instance comes last, so that it is removed before the events that it uses.
  Tracefs define_events(const Attachment& attachment) {
    const std::string function = attachment.settings.text("function");
    const auto maxactive = attachment.settings.count("maxactive");
    add_kprobe(top_, {"p", group_, entry_, function}, attachment.symbols, undo_);
    add_kprobe(top_, {return_probe_kind(maxactive), group_, return_, function}, attachment.symbols, undo_);
    top_.add("synthetic_events", latency_ + " u64 latency", "!" + latency_ + " u64 latency", undo_);
    return top_.make_instance(group_, undo_);
  }

  void add_trigger(const std::string& system, const std::string& event, const std::string& trigger) {
    instance_.add(fs::path("events") / system / event / "trigger", trigger, "!" + trigger, undo_);
  }

  HistTable table(const std::string& system, const std::string& event) const {
    const auto tables = parse_hist_file(instance_.read(fs::path("events") / system / event / "hist"));
    if (tables.empty()) throw Error("someone has removed the trigger of " + event);
    return tables[0];
  }

  Observation totals() const {
    Observation sums;
    const HistTable latencies = table("synthetic", latency_);
    for (const HistTable::Row& row : latencies.rows) {
      // "~ 2^10" holds the values above 2^9, up to 2^10.
      const auto power = parse_unsigned(row.key.substr(row.key.find('^') + 1));
      if (!power || *power > 63) throw Error("cannot read the histogram key " + row.key);
      const std::uint64_t high = std::uint64_t{1} << *power;
      sums.latency.add(
          {high == 1 ? 0 : high / 2 + 1, high, row.values.at("hitcount"), row.values.at("latency")});
    }
    // A call that is dropped at its entry is dropped again at its return, and must count once.
    sums.lost = missed_kprobes(top_, {entry_, return_}) + latencies.dropped +
                std::max(table(group_, entry_).dropped, table(group_, return_).dropped);
    return sums;
  }

  Undo undo_;
  Tracefs top_;
  std::string group_;
  std::string entry_;
  std::string return_;
  std::string latency_;
  Tracefs instance_;
  Observation at_start_;
};

std::optional<SettingProblem> check_kprobe_hist(const Settings& settings) {
  const std::string function = settings.text("function");
  if (!is_function_name(function, false)) {
    return SettingProblem{"function", "", fmt::format("'{}' is not a function name", function),
                          "kprobe-hist times one function, and takes no globs or offsets"};
  }
  // The kernel's own limits.
  if (const auto threads = settings.count("threads"); threads && (*threads < 128 || *threads > 131072)) {
    return SettingProblem{"threads", "", "'threads' must be from 128 to 131072"};
  }
  if (settings.count("maxactive") > 4096)
    return SettingProblem{"maxactive", "", "'maxactive' is at most 4096"};
  return std::nullopt;
}

std::string examine_kprobe_hist() {
  tracefs_with({feature::kprobes, feature::hist, feature::synthetic});
  return "kprobe events, hist triggers and synthetic events";
}

}  // namespace

TracerType kprobe_hist_type() {
  const std::vector<Key> keys{{"function", KeyType::text, true, plain_function_name},
                              {"threads", KeyType::count},
                              {"maxactive", KeyType::count}};
  return {{"kprobe-hist", keys, check_kprobe_hist, reports_function_latency},
          attach_as<KprobeHist>,
          examine_kprobe_hist};
}

}  // namespace tracegate
