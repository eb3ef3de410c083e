#pragma once

// All changes to tracefs, by tracers and by users' probes alike, go through Tracefs::apply().
//
// Tracefs is state that the whole machine shares. It outlives the process that set it, and many of its files
// give a bare EINVAL or act on everyone's entries. So each change is a Step, a refusal carries what error_log
// has to say, and what is changed on a shared kernel has an UndoStep in the journal first. The other files of
// this folder each parse one of its formats; undo/ takes changes back, also after the process was killed.

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "model/trial.h"
#include "tracefs/undo/undo.h"

namespace tracegate {

// The kernel would not take a step.
class StepRefused : public SystemError {
 public:
  StepRefused(const std::string& what, int code, std::string logged)
      : SystemError(what, code), log(std::move(logged)) {}
  std::string log;  // the entries that error_log gained
};

// "tracegate_PID": how the names of this process's instances and dynamic events start.
std::string own_tracing_name();
// That name at first, then "tracegate_PID_2" and so on, so that tracers can run side by side.
std::string new_tracing_name();

// The top level of tracefs, or one instance. File names are relative to it.
class Tracefs {
 public:
  // The top level. Where tracefs is not mounted, this process mounts it for itself and its later children.
  // Throws Unsupported if the kernel lacks it or we may not use it.
  static Tracefs open();

  const fs::path& path() const { return path_; }
  Tracefs below(const fs::path& instance) const { return Tracefs(path_ / instance); }
  bool has(const fs::path& file) const;
  // Throws Unsupported, naming `option`, unless the file is there.
  void require(const fs::path& file, std::string_view feature, std::string_view option) const;
  std::string read(const fs::path& file) const;

  // Throws StepRefused. The step must be one that changes a file or a folder.
  void apply(const Step& step) const;
  // Like `>`. On lists such as dynamic_events this deletes everyone's entries: use append there.
  void write(const fs::path& file, std::string_view text) const {
    apply({Step::Kind::write, file, std::string(text)});
  }
  // Like `>>`.
  void append(const fs::path& file, std::string_view text) const {
    apply({Step::Kind::append, file, std::string(text)});
  }
  void clear(const fs::path& file) const { write(file, ""); }

  // Like write(), but never reads error_log: a running tracer would record that read.
  void write_unexplained(const fs::path& file, const std::string& text) const;

  // Writes a file that holds one value, and has `undo` put the old one back.
  void set(const fs::path& file, std::string_view value, Undo& undo) const;
  // Has `undo` put back what the file holds now. For a file that reads back differently from what is written.
  void preserve(const fs::path& file, Undo& undo) const;
  // Has `undo` take our refusals out of error_log, as far as that can be done.
  void preserve_error_log(Undo& undo) const;
  // Appends `line`, and has `undo` append `removal`.
  void add(const fs::path& file, std::string_view line, const std::string& removal, Undo& undo) const;
  // A new instance, which `undo` removes.
  Tracefs make_instance(Undo& undo) const { return make_instance(new_tracing_name(), undo); }
  Tracefs make_instance(const std::string& name, Undo& undo) const;

 private:
  explicit Tracefs(fs::path path) : path_(std::move(path)) {}

  fs::path path_;
};

}  // namespace tracegate
