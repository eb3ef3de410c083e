#include "tracefs/step_runner.h"

#include <fmt/core.h>
#include <unistd.h>

#include <unordered_map>

#include "sys/machine.h"
#include "tracefs/ring_buffer.h"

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
    std::ranges::replace(event, ':', '/');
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

// Consumes the ring buffers of `buffer`: counts each event's records, and keeps the values of the first ones,
// and those that are sought.
void summarise_records(const Tracefs& tracefs, const std::string& buffer, std::vector<SoughtValue> sought,
                       std::vector<EventRecords>& summary) {
  const std::unordered_map<std::uint64_t, std::string> events = events_by_id(tracefs);
  std::map<std::uint64_t, Tally> tallies;
  drain_ring_buffers(tracefs, [&](TraceRecord record) {
    const auto event = events.find(EventFormat::id_of(record));
    if (event == events.end()) return;
    Tally& tally = tallies[event->first];
    if (!tally.format) {
      tally.format.emplace(tracefs, event->second);
      tally.records.buffer = buffer;
      tally.records.event = event->second == "ftrace/funcgraph_entry" ? function_event : event->second;
    }
    if (++tally.records.count <= most_examined) examine(record, tally);
    std::erase_if(sought, [&](const SoughtValue& value) { return seek(value, record, tally); });
  });
  for (auto& [id, tally] : tallies) summary.push_back(std::move(tally.records));
}

}  // namespace

const Tracefs& StepRunner::top() {
  if (!top_) {
    top_ = Tracefs::open();
    // The whole cleanup is journalled before the first step, which is safe as it removes only our own names.
    top_->preserve_error_log(cleanup_);
    // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile std::views::reverse
    for (auto step = request_.cleanup.rbegin(); step != request_.cleanup.rend(); ++step) {
      const bool is_folder = step->kind == Step::Kind::remove_folder;
      cleanup_.push({is_folder ? UndoStep::Kind::remove_folder : UndoStep::Kind::append,
                     top_->path() / step->file, step->text});
    }
  }
  return *top_;
}

std::optional<Refusal> StepRunner::take(const Step& step, pid_t traced) {
  std::optional<Refusal> refusal = apply(step, traced);
  refused_in_a_row_ = refusal ? refused_in_a_row_ + 1 : 0;
  const bool has_no_alternative = step.alternatives > 0 && refused_in_a_row_ >= step.alternatives;
  if (step.may_fail && !has_no_alternative) return std::nullopt;
  return refusal;
}

std::optional<Refusal> StepRunner::apply(Step step, pid_t traced) {
  step.text = replace_all(step.text, stimulus_pid, std::to_string(traced));
  const Tracefs& tracefs = top();
  try {
    tracefs.apply(step);
    return std::nullopt;
  } catch (const StepRefused& refused) {
    return Refusal{.stage = "write", .code = refused.code(), .log = refused.log};
  }
}

void StepRunner::hide_harness(bool hidden) {
  // In a container our pid would name a stranger.
  if (!in_initial_pid_namespace()) return;
  for (const std::string& buffer : request_.buffers) {
    const auto set = [&](const char* file) {
      apply({Step::Kind::write, fs::path(buffer) / file, hidden ? stimulus_pid : ""}, getpid());
    };
    set("set_event_notrace_pid");
    // This one walks every function of the kernel, which is slow under emulation.
    if (try_read_file(top().path() / buffer / "current_tracer") != "nop\n") set("set_ftrace_notrace_pid");
  }
}

void StepRunner::watch_only(pid_t root) {
  for (const std::string& buffer : request_.buffers) {
    for (const auto& [file, text] : {std::pair{"options/event-fork", "1"},
                                     {"options/function-fork", "1"},
                                     {"set_event_pid", stimulus_pid},
                                     {"set_ftrace_pid", stimulus_pid}}) {
      apply({Step::Kind::write, fs::path(buffer) / file, text}, root);
    }
  }
}

void StepRunner::drain(const std::string& buffer, std::vector<EventRecords>* into) {
  const Tracefs tracefs = top().below(buffer);
  if (!tracefs.has("tracing_on")) return;
  // Tracing is paused, or the reading might never catch up with the events that it causes. That is not
  // journalled, since the journal's writes would be hits, and the buffer is our own or a guest's.
  const bool was_on = trim(tracefs.read("tracing_on")) != "0";
  if (was_on) tracefs.write("tracing_on", "0");
  if (into == nullptr) {
    drain_ring_buffers(tracefs, [](TraceRecord) {});
  } else {
    summarise_records(tracefs, buffer, request_.sought, *into);
  }
  if (was_on) tracefs.write("tracing_on", "1");
}

std::map<std::string, std::string> StepRunner::read_files() {
  std::map<std::string, std::string> contents;
  for (const std::string& file : request_.files) {
    if (auto text = try_read_file(top().path() / file)) contents[file] = std::move(*text);
  }
  return contents;
}

void StepRunner::begin() {
  at_begin_ = {};
  for (const std::string& buffer : request_.buffers) {
    drain(buffer, nullptr);
    at_begin_.overruns[buffer] = lost_records(top().below(buffer));
  }
  at_begin_.files = read_files();
}

Recording StepRunner::end() {
  Recording recording{.files_before = at_begin_.files, .files = read_files()};
  for (const std::string& buffer : request_.buffers) {
    drain(buffer, &recording.events);
    recording.overruns[buffer] = lost_records(top().below(buffer)) - at_begin_.overruns[buffer];
  }
  return recording;
}

}  // namespace tracegate
