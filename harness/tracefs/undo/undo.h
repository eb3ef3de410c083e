#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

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
  std::string ours;  // if set, a file that no longer reads so has passed to someone else, and is left alone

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

// From here on every Undo of this process keeps its steps in the journal too; null ends that.
void journal_undo_steps(Journal* journal);
// Whether the kernel outlives us and may have other users. Only then is there a journal.
bool kernel_is_shared();

}  // namespace tracegate
