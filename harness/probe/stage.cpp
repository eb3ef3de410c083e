#include "probe/stage.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "probe/record_summary.h"
#include "probe/tracing_state.h"
#include "sys/machine.h"

namespace tracegate {

Stage::Stage(const TrialRequest& request) : request_(request) {}

const Tracefs& Stage::top() {
  if (!top_) {
    top_ = Tracefs::open();
    new_errors("");
    // All of it is in the journal before the first step. It names only what bears our own name.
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

// The log keeps its last few entries, each of which starts with a timestamp in brackets.
std::string Stage::new_errors(const std::string& buffer) {
  const std::string log = try_read_file(top_.value().path() / buffer / "error_log").value_or("");
  const std::string before = std::exchange(error_logs_[buffer], log);
  const std::string last_known = before.substr(before.rfind("\n[") + 1);
  const std::size_t place = log.rfind(last_known);
  return before.empty() || place == std::string::npos ? log : log.substr(place + last_known.size());
}

std::optional<Refusal> Stage::take(const Step& step, pid_t traced) {
  std::optional<Refusal> refusal = apply(step, traced);
  refused_in_a_row_ = refusal ? refused_in_a_row_ + 1 : 0;
  const bool has_no_alternative = step.alternatives > 0 && refused_in_a_row_ >= step.alternatives;
  if (step.may_fail && !has_no_alternative) return std::nullopt;
  return refusal;
}

std::optional<Refusal> Stage::apply(const Step& step, pid_t traced) {
  std::string text = step.text;
  for (std::size_t at = 0; (at = text.find(stimulus_pid)) != std::string::npos;)
    text.replace(at, 2, std::to_string(traced));
  const fs::path path = top().path() / step.file;
  try {
    if (step.kind == Step::Kind::make_folder) {
      checked(mkdir(path.c_str(), 0750), "mkdir");
    } else if (step.kind == Step::Kind::remove_folder) {
      checked(rmdir(path.c_str()), "rmdir");
    } else if (text.empty()) {
      if (step.kind == Step::Kind::write) top().clear(step.file);
    } else {
      top().put(step.file, text, step.kind == Step::Kind::write);
    }
    return std::nullopt;
  } catch (const SystemError& error) {
    const std::string buffer = TracefsPath::parse(step.file).buffer;
    const std::string own = buffer.empty() ? "" : new_errors(buffer);
    const std::string shared = new_errors("");
    return Refusal{.stage = "write", .code = error.code(), .log = own.empty() ? shared : own};
  }
}

void Stage::hide_harness(bool hidden) {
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

void Stage::watch_only(pid_t root) {
  for (const std::string& buffer : request_.buffers) {
    for (const auto& [file, text] : {std::pair{"options/event-fork", "1"},
                                     {"options/function-fork", "1"},
                                     {"set_event_pid", stimulus_pid},
                                     {"set_ftrace_pid", stimulus_pid}}) {
      apply({Step::Kind::write, fs::path(buffer) / file, text}, root);
    }
  }
}

void Stage::drain(const std::string& buffer, std::vector<EventRecords>* into) {
  const Tracefs tracefs = top().below(buffer);
  if (!tracefs.has("tracing_on")) return;
  // Or the reading might never catch up with the events that it causes.
  // Not through the journal, whose writes would be hits: the buffer is our own, or a guest's.
  const bool was_on = trim(tracefs.read("tracing_on")) != "0";
  if (was_on) tracefs.write("tracing_on", "0");
  if (into == nullptr) {
    drain_ring_buffers(tracefs, [](TraceRecord) {});
  } else {
    for (EventRecords& records : summarise_records(tracefs, request_.sought)) {
      records.buffer = buffer;
      into->push_back(std::move(records));
    }
  }
  if (was_on) tracefs.write("tracing_on", "1");
}

std::map<std::string, std::string> Stage::read_files() {
  std::map<std::string, std::string> contents;
  for (const std::string& file : request_.files) {
    if (auto text = try_read_file(top().path() / file)) contents[file] = std::move(*text);
  }
  return contents;
}

void Stage::begin() {
  at_begin_ = {};
  for (const std::string& buffer : request_.buffers) {
    drain(buffer, nullptr);
    at_begin_.overruns[buffer] = lost_records(top().below(buffer));
  }
  at_begin_.files = read_files();
}

Sighting Stage::end() {
  Sighting sighting{.files_before = at_begin_.files, .files = read_files()};
  for (const std::string& buffer : request_.buffers) {
    drain(buffer, &sighting.events);
    sighting.overruns[buffer] = lost_records(top().below(buffer)) - at_begin_.overruns[buffer];
  }
  return sighting;
}

}  // namespace tracegate
