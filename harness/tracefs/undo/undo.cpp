#include "tracefs/undo/undo.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/fd.h"
#include "tracefs/ring_buffer.h"
#include "tracefs/tracefs.h"
#include "tracefs/tracing_users.h"
#include "tracefs/undo/journal.h"
#include "tracefs/undo/stray_markers.h"

namespace tracegate {
namespace {

// Like a signal handler, it belongs to the process: no change may get round it.
Journal* process_journal = nullptr;

void put(const std::string& file, const std::string& text, int mode) {
  write_all(Fd::open(file, O_WRONLY | mode).get(), text + "\n", file);
}

void truncate(const std::string& file) {
  Fd::open(file, O_WRONLY | O_TRUNC);
}

// The errno for an entry that is not there differs by file and by release.
void remove_entry(const std::string& file, const std::string& removal) {
  try {
    put(file, removal, O_APPEND);
  } catch (const SystemError& error) {
    if (error.code() != EINVAL && error.code() != ESRCH) throw;
  }
}

// Each pattern that is taken off costs a walk over all functions, so that is kept for a list that is shared.
void unlist(const std::string& file, const Strings& patterns) {
  const Strings lines = split(read_file(file), "\n");
  const bool is_all_ours = std::ranges::all_of(lines, [&](const std::string& line) {
    const auto matches = [&](const std::string& pattern) { return matches_glob(split(line).at(0), pattern); };
    return line.starts_with('#') || std::ranges::any_of(patterns, matches);
  });
  if (is_all_ours) return truncate(file);
  for (const std::string& pattern : patterns) remove_entry(file, "!" + pattern);
}

void remove_scratch(const fs::path& folder, const std::string& prefix) {
  for (const fs::path& entry : list_folder(folder)) {
    std::error_code error;
    if (entry.filename().string().starts_with(prefix)) fs::remove_all(entry, error);
    if (error) throw SystemError("remove", error.value());
  }
}

// trace_clock reads "local [global] counter".
bool reads_as(const std::string& file, const std::string& value) {
  const std::string text = read_file(file);
  return trim(text) == value || contains(text, "[" + value + "]");
}

// Writing these would stop, filter or empty the recording of whoever uses the top level now.
bool disturbs_top_level(const UndoStep& step) {
  const std::optional<std::string> name = name_in_tracefs(step.file);
  if (!name) return false;
  return is_one_of(*name, {"tracing_on", "trace", "trace_clock", "snapshot", "set_ftrace_pid"}) ||
         name->starts_with("per_cpu/") || (name == "buffer_size_kb" && step.ours.empty());
}

bool top_level_is_taken() {
  const Tracefs top = Tracefs::open();
  return trim(top.read("current_tracer")) != "nop" || !trim(top.read("set_event")).empty();
}

void carry_out(const UndoStep& step, bool is_shared) {
  if (is_shared && !step.ours.empty() && !reads_as(step.file, step.ours)) return;
  if (is_shared && disturbs_top_level(step) && top_level_is_taken()) return;
  switch (step.kind) {
    case UndoStep::Kind::write:
      return put(step.file, step.text, O_TRUNC);
    case UndoStep::Kind::append:
      return remove_entry(step.file, step.text);
    case UndoStep::Kind::clear:
      return truncate(step.file);
    case UndoStep::Kind::unlist:
      return is_shared ? unlist(step.file, split(step.text)) : truncate(step.file);
    case UndoStep::Kind::remove_folder:
      checked(rmdir(step.file.c_str()), "rmdir");
      return;
    case UndoStep::Kind::forget_errors:
      if (holds_only_our_errors(read_file(step.file))) truncate(step.file);
      return;
    case UndoStep::Kind::remove_scratch:
      return remove_scratch(step.file, step.text);
    case UndoStep::Kind::unload_module:
      // Without the privilege the kernel refuses even to unload a module that is not there.
      if (!fs::exists(step.file)) return;
      checked(syscall(SYS_delete_module, fs::path(step.file).filename().c_str(), O_NONBLOCK),
              "delete_module");
      return;
    case UndoStep::Kind::remove_markers:
      if (held_records(Tracefs::open()) > 0 && holds_only_stray_markers(read_file(step.file)))
        truncate(step.file);
      return;
  }
}

std::string reason_for(const UndoStep& step, int code) {
  if (code != EBUSY) return errno_text(code);
  const fs::path file = step.file;
  const std::string holders =
      who_has_open(step.kind == UndoStep::Kind::remove_folder ? file : file.parent_path());
  return holders.empty() ? "someone else is using it" : holders;
}

}  // namespace

Strings take_back(std::span<const UndoStep> steps, bool is_shared,
                  const std::function<void(std::size_t)>& done) {
  Strings problems;
  // While our own tracer is stuck at the top level, it would pass for someone else's.
  bool tracer_is_stuck = false;
  for (std::size_t index = steps.size(); index-- > 0;) {
    const UndoStep& step = steps[index];
    if (tracer_is_stuck && disturbs_top_level(step)) continue;
    try {
      try {
        carry_out(step, is_shared);
      } catch (const SystemError& error) {
        if (error.code() != ENOENT) throw Error(reason_for(step, error.code()));
      }
      done(index);
    } catch (const std::exception& error) {
      problems.push_back(fmt::format("cannot {}: {}", describe(step), error.what()));
      tracer_is_stuck = tracer_is_stuck || name_in_tracefs(step.file) == "current_tracer";
    }
  }
  return problems;
}

std::string describe(const UndoStep& step) {
  switch (step.kind) {
    case UndoStep::Kind::write:
      return fmt::format("set {} back to {}", step.file, step.text);
    case UndoStep::Kind::append:
      return fmt::format("append '{}' to {}", step.text, step.file);
    case UndoStep::Kind::clear:
      return "empty " + step.file;
    case UndoStep::Kind::unlist:
      return fmt::format("take {} off {}", step.text, step.file);
    case UndoStep::Kind::remove_folder:
      return "remove " + step.file;
    case UndoStep::Kind::forget_errors:
      return fmt::format("empty {}, if all of its errors are ours", step.file);
    case UndoStep::Kind::remove_scratch:
      return fmt::format("remove {}*", (fs::path(step.file) / step.text).native());
    case UndoStep::Kind::unload_module:
      return "unload the module " + fs::path(step.file).filename().string();
    case UndoStep::Kind::remove_markers:
      return fmt::format("empty {}, if it holds only a workload's markers", step.file);
  }
  return "";
}

void journal_undo_steps(Journal* journal) {
  process_journal = journal;
}

bool kernel_is_shared() {
  return process_journal != nullptr;
}

Undo::~Undo() {
  const auto settle = [&](std::size_t index) {
    if (process_journal != nullptr) process_journal->settle(entries_[index]);
  };
  for (const std::string& problem : take_back(steps_, kernel_is_shared(), settle)) {
    std::fprintf(stderr, "warning: %s\n", problem.c_str());
  }
}

void Undo::push(UndoStep step) {
  entries_.push_back(process_journal != nullptr ? process_journal->record(step) : 0);
  steps_.push_back(std::move(step));
}

void Undo::change(UndoStep step, const std::function<void()>& make) {
  push(std::move(step));
  try {
    make();
  } catch (const SystemError&) {
    if (process_journal != nullptr) process_journal->settle(entries_.back());
    steps_.pop_back();
    entries_.pop_back();
    throw;
  }
}

}  // namespace tracegate
