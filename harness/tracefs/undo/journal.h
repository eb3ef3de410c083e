#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/files.h"
#include "tracefs/undo/undo.h"

namespace tracegate {

// How the processes of a run are known after its death.
struct RunMarks {
  std::string token;    // the value of run_variable in their environment
  std::string session;  // their session_serial; may be empty
};

// The undo steps of one agent, in a file that outlives it. The file is locked for as long as this object
// lives, in this process or a forked one.
class Journal {
 public:
  struct Contents {
    bool is_of_this_boot = false;
    RunMarks marks;
    std::map<std::uint64_t, UndoStep> pending;  // oldest first
  };

  static Journal create(const fs::path& folder, const RunMarks& marks);
  // Nothing if its run is alive, or the file has gone. Throws if another user could have written it.
  static std::optional<Journal> adopt(const fs::path& file);

  const fs::path& path() const { return path_; }
  // Returns the step's entry.
  std::uint64_t record(const UndoStep& step);
  // The entry's step is no longer needed.
  void settle(std::uint64_t entry) const;
  Contents read() const;
  void remove() const;

 private:
  Journal(fs::path path, Fd file) : path_(std::move(path)), file_(std::move(file)) {}
  void append(const std::string& line) const;

  fs::path path_;
  Fd file_;
  std::uint64_t entries_ = 0;
};

// Where this user's journals may be, best first.
std::vector<fs::path> journal_folders();
// The first of those that is, or can be made, this user's alone.
fs::path make_journal_folder();

}  // namespace tracegate
