#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace tracegate {

class Journal;

// Takes back one change to a kernel. It is written down before the change is made, so it must be harmless
// where the change never happened or is already undone.
struct UndoStep {
  enum class Kind {
    write,
    append,
    clear,
    unlist,  // takes the patterns in `text` off a list of functions
    remove_folder,
    forget_errors,   // empties an error_log that holds only our own refusals
    remove_scratch,  // removes what in the folder has a name that starts with `text`
    unload_module,   // `file` is its folder in /sys/module
    remove_markers,  // empties a `trace` that holds only the markers of programs that have ended
  };
  Kind kind = Kind::write;
  std::string file;  // absolute
  std::string text;
  std::string ours;  // if set, the value that we wrote: a file with another value is left alone

  bool operator==(const UndoStep&) const = default;
};

// Steps that take back changes to a kernel. Destruction runs them, newest first.
class Undo {
 public:
  Undo() = default;
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  // A step that fails is reported on standard error and stays in the journal. The others still run.
  ~Undo();

  // Call it before the change.
  void push(UndoStep step);
  // Pushes the step and makes the change. If the kernel refuses that, the step is dropped.
  void change(UndoStep step, const std::function<void()>& make);

 private:
  std::vector<UndoStep> steps_;
  std::vector<std::uint64_t> entries_;  // of each step in the journal, if there is one
};

// Runs the steps from last to first, and calls `done` with the index of each that is no longer needed.
// With `is_shared`, what someone else has taken over is left alone. Returns why the others failed.
Strings take_back(std::span<const UndoStep> steps, bool is_shared,
                  const std::function<void(std::size_t)>& done);

// "remove /sys/kernel/tracing/instances/tracegate_812"
std::string describe(const UndoStep& step);

// From here on every Undo of this process keeps its steps in the journal too; null ends that.
void journal_undo_steps(Journal* journal);
// Whether the kernel outlives us and may have other users. Only then is there a journal.
bool kernel_is_shared();

}  // namespace tracegate
