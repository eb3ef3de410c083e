// Any triggers, with the synthetic events and kprobes that they need.

#include "tracer/ftrace/hist.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "tracefs/trigger.h"
#include "tracer/ftrace/trace_events.h"

namespace tracegate {
namespace {

// Only what leads up to a snapshot is wanted, and the kernel is slow to print it.
constexpr std::int64_t usual_hist_buffer_kb = 16;

// "sched:sched_waking hist:keys=pid" is {"sched:sched_waking", "hist:keys=pid"}.
std::pair<std::string, std::string> first_word_and_rest(std::string_view line) {
  line = trim(line);
  const std::size_t space = std::min(line.find_first_of(" \t"), line.size());
  return {std::string(line.substr(0, space)), std::string(trim(line.substr(space)))};
}

Trigger trigger_in(const std::string& line) {
  return parse_trigger(SourcedText::at(first_word_and_rest(line).second, {}));
}

// "r16:leave vfs_read size=$retval"
std::optional<Kprobe> parse_kprobe(const std::string& line) {
  const Strings words = split(line);
  if (words.size() < 2 || function_at_place(words[1]).empty()) return std::nullopt;
  const Strings head = split(words[0], ":");
  if (head.size() != 2 || !is_identifier(head[1])) return std::nullopt;
  if (head[0] != "p" && head[0] != "r" && !(head[0][0] == 'r' && parse_unsigned(head[0].substr(1))))
    return std::nullopt;
  return Kprobe{head[0], "kprobes", head[1], words[1], {words.begin() + 2, words.end()}};
}

class Hist : public Tracer {
 public:
  explicit Hist(const Attachment& attachment)
      : wanted_{attachment.settings.has("unit") ? attachment.settings.text("unit") : "units",
                attachment.settings.flag("rows")},
        top_(tracefs_with({feature::hist})),
        buffer_(define_events(attachment), attachment, undo_, usual_hist_buffer_kb) {
    const Tracefs& instance = buffer_.files();
    watch_events_of(attachment.pid, instance);
    Strings recorded = attachment.settings.texts("events");
    for (std::string& event : recorded) event = names_.event(event);
    for (const std::string& event : find_events(top_, recorded))
      instance.write("events/" + event + "/enable", "1");
    for (const std::string& line : attachment.settings.texts("triggers")) add_trigger(line);
  }

  // The buffer is switched on each time, since a trigger may have switched it off.
  void start() override {
    buffer_.start();
    lost_at_start_ = read_others().lost;
    at_start_ = read_counted();
  }

  Observation stop() override {
    const HistTable counted = read_counted();
    const Others others = read_others();
    Observation observation{.seen = counted.hits - at_start_.hits,
                            .lost = others.lost - lost_at_start_ + counted.dropped - at_start_.dropped,
                            .gauges = hist_gauges(at_start_, counted, wanted_),
                            .trace = shortened_trace(counted.text)};
    if (const auto maximum = std::max(counted.maximum, others.maximum)) {
      observation.gauges[std::string(hist_prefix) + "max"] = {
          Gauge::Kind::maximum, wanted_.unit, {static_cast<double>(*maximum)}};
    }
    if (!others.text.empty()) observation.trace += "\n\n" + others.text;
    if (takes_snapshots_)
      observation.trace += "\n\n# The snapshot\n" + end_of_trace(buffer_.files().read("snapshot"));
    return observation;
  }

 private:
  // All but the table that is counted.
  struct Others {
    std::uint64_t lost = 0;
    std::optional<std::uint64_t> maximum;
    std::string text;  // of those with onmax
  };

  // The instance comes last, so that it is removed before the events that it uses.
  Tracefs define_events(const Attachment& attachment) {
    for (const std::string& line : attachment.settings.texts("kprobes")) {
      feature::kprobes.require_in(top_);
      Kprobe probe = parse_kprobe(line).value();
      names_.kprobes.push_back(probe.name);
      probe.name = kprobes_.emplace_back(names_.own(probe.name));
      add_kprobe(top_, probe, attachment.symbols, undo_);
    }
    for (const std::string& line : attachment.settings.texts("synthetic")) {
      feature::synthetic.require_in(top_);
      const auto [name, fields] = first_word_and_rest(line);
      names_.synthetic.push_back(name);
      const std::string definition = names_.own(name) + " " + fields;
      top_.add("synthetic_events", definition, "!" + definition, undo_);
    }
    return top_.make_instance(names_.prefix, undo_);
  }

  void add_trigger(const std::string& line) {
    const Tracefs& instance = buffer_.files();
    const auto [event, text] = first_word_and_rest(line);
    const fs::path folder = fs::path("events") / find_events(top_, {names_.event(event)}).at(0);
    const Trigger parsed = trigger_in(line);
    if (parsed.command == "snapshot" || contains(text, ".snapshot(")) {
      feature::snapshots.require_in(instance);
      takes_snapshots_ = true;
    }
    const Strings before = split(instance.read(folder / "trigger"), "\n");
    const std::string trigger = names_.trigger(text);
    instance.add(folder / "trigger", trigger, "!" + trigger, undo_);
    if (!parsed.is_histogram()) return;
    folders_.insert(folder);
    // A trigger reads back with its defaults filled in, and an event may have several.
    for (const std::string& listed : split(instance.read(folder / "trigger"), "\n")) {
      if (!is_one_of(listed, before)) counted_ = {folder, without_state(listed)};
    }
  }

  HistTable read_counted() const {
    for (HistTable& table : parse_hist_file(buffer_.files().read(counted_.first / "hist"))) {
      if (table.trigger == counted_.second) return std::move(table);
    }
    throw Error("someone has removed the trigger " + counted_.second);
  }

  Others read_others() const {
    Others others{.lost = missed_kprobes(top_, kprobes_)};
    for (const fs::path& folder : folders_) {
      for (const HistTable& table : parse_hist_file(buffer_.files().read(folder / "hist"))) {
        if (std::pair(folder, table.trigger) == counted_) continue;
        others.lost += table.dropped;
        others.maximum = std::max(others.maximum, table.maximum);
        if (table.maximum) others.text += shortened_trace(table.text) + "\n";
      }
    }
    return others;
  }

  Undo undo_;
  HistMetrics wanted_;
  HistNames names_{new_tracing_name()};
  Strings kprobes_;
  Tracefs top_;
  TraceBuffer buffer_;
  std::set<fs::path> folders_;
  std::pair<fs::path, std::string> counted_;  // the last hist trigger, and its event's folder
  bool takes_snapshots_ = false;
  HistTable at_start_;
  std::uint64_t lost_at_start_ = 0;
};

std::optional<SettingProblem> check_hist(const Settings& settings) {
  for (const char* key : {"triggers", "synthetic", "kprobes"}) {
    for (const std::string& line : settings.texts(key)) {
      if (contains(line, "\n"))
        return SettingProblem{key, line, fmt::format("each of '{}' must be one line", key)};
    }
  }
  bool has_table = false;
  for (const std::string& line : settings.texts("triggers")) {
    const Trigger trigger = trigger_in(line);
    has_table = has_table || trigger.is_histogram();
    if (is_event_pattern(first_word_and_rest(line).first, false) && !trigger.command.empty() &&
        !trigger.is_removal)
      continue;
    return SettingProblem{"triggers", line, "this is not an event and a trigger to add to it",
                          R"(write "SYSTEM:EVENT TRIGGER", as in "kmem:kmalloc hist:keys=bytes_req.log2")"};
  }
  if (!has_table) {
    return SettingProblem{"triggers", "", "none of these is a hist trigger",
                          "the last hist trigger gives the count of events"};
  }
  for (const std::string& line : settings.texts("synthetic")) {
    if (const auto [name, fields] = first_word_and_rest(line); is_identifier(name) && !fields.empty())
      continue;
    return SettingProblem{"synthetic", line, "this is not a synthetic event",
                          R"(write its name and fields, as in "wakeup u64 latency; pid_t pid")"};
  }
  for (const std::string& line : settings.texts("kprobes")) {
    if (parse_kprobe(line)) continue;
    return SettingProblem{
        "kprobes", line, "this is not a kprobe with a name and no group",
        R"(write "p:enter vfs_read size=$arg3" or "r:leave vfs_read"; the event is then kprobes:enter)"};
  }
  const auto problem = check_event_list(settings, "events");
  return problem ? problem : check_buffer_keys(settings);
}

bool hist_reports(const Settings& settings, std::string_view metric) {
  if (!metric.starts_with(hist_prefix)) return false;
  metric.remove_prefix(hist_prefix.size());
  Trigger counted;
  for (const std::string& line : settings.texts("triggers")) {
    if (metric == "max" && contains(line, "onmax(")) return true;
    if (Trigger trigger = trigger_in(line); trigger.is_histogram()) counted = std::move(trigger);
  }
  if (metric == "p50" || metric == "p99") {
    return counted.keys.size() == 1 &&
           (contains(counted.keys[0].text(), ".log2") || contains(counted.keys[0].text(), ".buckets"));
  }
  const auto is_metric = [&](const SourcedText& value) {
    return is_one_of(metric, split(value.text(), "$."));
  };
  return metric == "entries" || (metric.starts_with("row.") && settings.flag("rows")) ||
         (metric != "hitcount" && std::any_of(counted.values.begin(), counted.values.end(), is_metric));
}

std::string examine_hist() {
  const Tracefs top = tracefs_with({feature::hist});
  return fmt::format(
      "hist triggers; {}; {}",
      top.has("synthetic_events") ? "synthetic events" : "no synthetic events (CONFIG_SYNTH_EVENTS)",
      top.has("snapshot") ? "snapshots" : "no snapshots (CONFIG_TRACER_SNAPSHOT)");
}

}  // namespace

TracerType hist_type() {
  const std::vector<Key> keys = with_buffer_keys({{"triggers", KeyType::texts, true},
                                                  {"synthetic", KeyType::texts},
                                                  {"kprobes", KeyType::texts},
                                                  {"events", KeyType::texts},
                                                  {"rows", KeyType::flag},
                                                  {"unit", KeyType::text}});
  return {{"hist", keys, check_hist, hist_reports}, attach_as<Hist>, examine_hist};
}

}  // namespace tracegate
