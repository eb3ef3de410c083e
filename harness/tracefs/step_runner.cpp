#include "tracefs/step_runner.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "sys/machine.h"
#include "tracefs/record_summary.h"

namespace tracegate {

StepRunner::StepRunner(const TrialRequest& request) : request_(request) {}

const Tracefs& StepRunner::top() {
  if (!top_) {
    top_ = Tracefs::open();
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
