#include "tracefs/record_summary.h"

#include <fmt/format.h>

#include <unordered_map>

namespace tracegate {
namespace {

constexpr std::uint64_t most_examined = 1000;
constexpr std::size_t most_samples = 3;

// All calls show under this one name, with the function's address as their only field.
constexpr const char* function_event = "ftrace/function";

struct Tally {
  std::optional<EventFormat> format;
  EventRecords records;
};

// Only an event that is enabled, or that belongs to a tracer, can have records.
std::unordered_map<std::uint64_t, std::string> events_by_id(const Tracefs& tracefs) {
  std::unordered_map<std::uint64_t, std::string> events;
  for (std::string event : split(tracefs.read("set_event"))) {
    std::replace(event.begin(), event.end(), ':', '/');
    const std::string id = try_read_file(tracefs.path() / "events" / event / "id").value_or("");
    events[parse_unsigned(trim(id)).value_or(0)] = event;
  }
  if (trim(tracefs.read("current_tracer")) == "nop") return events;
  for (const fs::path& folder : list_folder(tracefs.path() / "events/ftrace")) {
    const std::string name = folder.filename();
    // These accompany another record, and are no hits of their own.
    if (name.ends_with("_stack") || name == "funcgraph_exit" || !fs::exists(folder / "format")) continue;
    events[EventFormat(tracefs, "ftrace/" + name).id()] = "ftrace/" + name;
  }
  return events;
}

bool is_from_interrupt(TraceRecord record) {
  // TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI, in the common_flags of every event.
  constexpr std::uint64_t interrupt_flags = 0x08 | 0x10 | 0x40;
  static const RecordField common_flags{.offset = 2, .size = 1};
  return (common_flags.read(record) & interrupt_flags) != 0;
}

void examine(TraceRecord record, Tally& tally) {
  const bool is_call = tally.records.event == function_event;
  const bool wants_sample = tally.records.samples.size() < most_samples && !is_call;
  Strings shown;
  for (const RecordField& field : tally.format.value().fields()) {
    if (field.name.starts_with("__")) continue;
    FieldValues& seen = tally.records.fields[is_call ? "ip" : field.name];
    const std::optional<std::string> value = field.read_text(record);
    ++seen.examined;
    seen.faults += value ? 0 : 1;
    if (value && seen.values.size() < FieldValues::most_values && !is_one_of(*value, seen.values))
      seen.values.push_back(*value);
    if (is_call) return;
    if (!wants_sample) continue;
    const std::string text = !value            ? "(fault)"
                             : field.is_text() ? "\"" + printable(value->substr(0, 100)) + "\""
                             : field.is_hex && field.kind == RecordField::Kind::integer
                                 ? fmt::format("{:#x}", field.read(record))
                                 : *value;
    shown.push_back(field.name + "=" + text);
  }
  const std::string sample = join(shown, " ");
  if (!sample.empty() && !is_one_of(sample, tally.records.samples)) tally.records.samples.push_back(sample);
}

// Returns whether the record has the value, which is then kept.
bool seek(const SoughtValue& sought, TraceRecord record, Tally& tally) {
  const RecordField* const field = tally.format.value().find(sought.field);
  const std::optional<std::string> value = field != nullptr ? field->read_text(record) : std::nullopt;
  if (!value || !matches_glob(*value, sought.pattern)) return false;
  Strings& kept = tally.records.fields[sought.field].values;
  add_once(kept, *value);
  return true;
}

}  // namespace

std::vector<EventRecords> summarise_records(const Tracefs& tracefs, std::vector<SoughtValue> sought) {
  const std::unordered_map<std::uint64_t, std::string> events = events_by_id(tracefs);
  std::map<std::uint64_t, Tally> tallies;
  drain_ring_buffers(tracefs, [&](TraceRecord record) {
    const auto event = events.find(EventFormat::id_of(record));
    if (event == events.end()) return;
    Tally& tally = tallies[event->first];
    if (!tally.format) {
      tally.format.emplace(tracefs, event->second);
      tally.records.event = event->second == "ftrace/funcgraph_entry" ? function_event : event->second;
    }
    if (is_from_interrupt(record)) ++tally.records.in_interrupts;
    if (++tally.records.count <= most_examined) examine(record, tally);
    std::erase_if(sought, [&](const SoughtValue& value) { return seek(value, record, tally); });
  });
  std::vector<EventRecords> summary;
  summary.reserve(tallies.size());
  for (auto& [id, tally] : tallies) summary.push_back(std::move(tally.records));
  return summary;
}

}  // namespace tracegate
