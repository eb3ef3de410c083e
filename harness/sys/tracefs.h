#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "sys/undo.h"

namespace tracegate {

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

  // Like `>`. On lists such as dynamic_events this deletes everyone's entries: use append there.
  // A refusal throws a SystemError, with the kernel's words if error_log has any.
  void write(const fs::path& file, std::string_view text) const;
  // Like `>>`.
  void append(const fs::path& file, std::string_view text) const;
  void clear(const fs::path& file) const;
  // A write that leaves error_log to the caller.
  void put(const fs::path& file, std::string_view text, bool truncate) const;

  // Writes a file that holds one value, and has `undo` put the old one back.
  void set(const fs::path& file, std::string_view value, Undo& undo) const;
  // Has `undo` put back what the file holds now. For one that will not read as we write it.
  void preserve(const fs::path& file, Undo& undo) const;
  // Has `undo` take our refusals out of error_log, as far as that can be done.
  void preserve_error_log(Undo& undo) const;
  // Appends `line`, and has `undo` append `removal`.
  void add(const fs::path& file, std::string_view line, const std::string& removal, Undo& undo) const;
  // A new instance, which `undo` removes.
  Tracefs make_instance(Undo& undo) const;
  Tracefs make_instance(const std::string& name, Undo& undo) const;

 private:
  explicit Tracefs(fs::path path) : path_(std::move(path)) {}
  void put_or_explain(const fs::path& file, std::string_view text, bool truncate) const;

  fs::path path_;
};

// "tracegate_PID": how the names of this process's instances and dynamic events start.
std::string own_tracing_name();
// That name at first, then "tracegate_PID_2" and so on, so that tracers can run side by side.
std::string new_tracing_name();

}  // namespace tracegate
