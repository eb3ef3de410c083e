#include "tracefs/tracefs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>

#include "base/fd.h"
#include "base/text.h"
#include "sys/lockdown.h"
#include "sys/machine.h"
#include "sys/privileges.h"
#include "tracefs/error_log.h"
#include "tracefs/path.h"

namespace tracegate {
namespace {

constexpr const char* usual_place = "/sys/kernel/tracing";

bool is_tracefs(const char* path) {
  struct statfs info {};
  return statfs(path, &info) == 0 && info.f_type == TRACEFS_MAGIC;
}

const char* find_or_mount() {
  for (const char* place : {usual_place, "/sys/kernel/debug/tracing"}) {
    if (is_tracefs(place)) return place;
  }
  require_kernel_file(usual_place, "the kernel has no tracefs (CONFIG_FTRACE)");
  // In a namespace of our own, the mount goes away with us.
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      mount("tracefs", usual_place, "tracefs", 0, nullptr) != 0) {
    throw Unsupported(fmt::format(
        "tracefs is not mounted, and mounting it failed ({}): that needs CAP_SYS_ADMIN; run as root",
        errno_text(errno)));
  }
  return usual_place;
}

void carry_out(const Step& step, const fs::path& path) {
  if (step.kind == Step::Kind::make_folder) {
    checked(mkdir(path.c_str(), 0750), "mkdir");
  } else if (step.kind == Step::Kind::remove_folder) {
    checked(rmdir(path.c_str()), "rmdir");
  } else if (step.kind == Step::Kind::write || !step.text.empty()) {
    const Fd file = Fd::open(path, O_WRONLY | (step.kind == Step::Kind::write ? O_TRUNC : O_APPEND));
    // Without the newline some files act only when they are closed, and cannot report an error.
    if (!step.text.empty()) write_all(file.get(), step.text + "\n", step.file);
  }
}

}  // namespace

Tracefs Tracefs::open() {
  Tracefs top(find_or_mount());
  // Not access(), which knows nothing of capabilities or lockdown.
  if (!Fd(::open((top.path_ / "tracing_on").c_str(), O_RDWR | O_CLOEXEC))) {
    const int code = errno;
    require_readable_kernel("tracefs");
    throw Unsupported(Privileges::tracefs_needs(top.path_, code));
  }
  return top;
}

bool Tracefs::has(const fs::path& file) const {
  struct stat info {};
  return stat((path_ / file).c_str(), &info) == 0;
}

void Tracefs::require(const fs::path& file, std::string_view feature, std::string_view option) const {
  if (!has(file)) throw KernelLacks(fmt::format("the kernel has no {} ({})", feature, option));
}

std::string Tracefs::read(const fs::path& file) const {
  return read_file(path_ / file);
}

void Tracefs::apply(const Step& step) const {
  // An instance has a log of its own, but some of its errors go to the top level's.
  const std::string buffer = TracefsPath::parse(step.file).buffer;
  const auto read_log = [&](const std::string& of) {
    return try_read_file(path_ / of / "error_log").value_or("");
  };
  const std::string before = read_log("");
  const std::string before_in_buffer = buffer.empty() ? "" : read_log(buffer);
  try {
    carry_out(step, path_ / step.file);
  } catch (const SystemError& error) {
    std::string log = buffer.empty() ? "" : errors_since(before_in_buffer, read_log(buffer));
    if (log.empty()) log = errors_since(before, read_log(""));
    const std::vector<LoggedError> entries = parse_error_log(log);
    const std::string what = step.kind == Step::Kind::make_folder
                                 ? "cannot create a tracing instance"
                                 : fmt::format("{} refused '{}'", step.file, step.text);
    throw StepRefused(entries.empty() ? what : fmt::format("{} ({})", what, entries[0].message), error.code(),
                      log);
  }
}

void Tracefs::write_unexplained(const fs::path& file, const std::string& text) const {
  carry_out({Step::Kind::write, file, text}, path_ / file);
}

void Tracefs::set(const fs::path& file, std::string_view value, Undo& undo) const {
  const std::string before(trim(read(file)));
  if (before == value) return;
  undo.change({UndoStep::Kind::write, path_ / file, before, std::string(value)}, [&] { write(file, value); });
}

void Tracefs::preserve(const fs::path& file, Undo& undo) const {
  undo.push({UndoStep::Kind::write, path_ / file, std::string(trim(read(file)))});
}

void Tracefs::preserve_error_log(Undo& undo) const {
  if (kernel_is_shared() && has("instances")) undo.push({UndoStep::Kind::forget_errors, path_ / "error_log"});
}

void Tracefs::add(const fs::path& file, std::string_view line, const std::string& removal, Undo& undo) const {
  preserve_error_log(undo);
  undo.change({UndoStep::Kind::append, path_ / file, removal}, [&] { append(file, line); });
}

Tracefs Tracefs::make_instance(const std::string& name, Undo& undo) const {
  const fs::path folder = path_ / "instances" / name;
  if (kernel_is_shared()) {
    // The step must never be in the journal for an instance that is not ours.
    if (has(folder))
      throw Error(folder.string() + " is already there; `tracegate clean` removes a dead run's");
    // An unused buffer reads "7 (expanded: 1408)". On 6.1, resizing any instance leaves it at 7 for good.
    if (const Strings size = split(read("buffer_size_kb"), " \n()"); size.size() > 1) {
      undo.push({UndoStep::Kind::write, path_ / "buffer_size_kb", size.back(), size.front()});
    }
  }
  undo.change({UndoStep::Kind::remove_folder, folder}, [&] {
    apply({Step::Kind::make_folder, "instances/" + name});
  });
  return Tracefs(folder);
}

std::string own_tracing_name() {
  return fmt::format("tracegate_{}", getpid());
}

std::string new_tracing_name() {
  static std::atomic<unsigned> given = 0;
  const unsigned number = ++given;
  return number == 1 ? own_tracing_name() : fmt::format("{}_{}", own_tracing_name(), number);
}

}  // namespace tracegate
