#include "sys/tracefs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "sys/machine.h"
#include "sys/privileges.h"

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

// An entry of error_log starts "[  12.345] hist:kprobes:x: error: Couldn't find field".
std::string newest_error(std::string_view log) {
  constexpr std::string_view marker = ": error: ";
  const std::size_t start = log.rfind(marker);
  if (start == std::string_view::npos) return "";
  log.remove_prefix(start + marker.size());
  return std::string(log.substr(0, log.find('\n')));
}

}  // namespace

Tracefs Tracefs::open() {
  Tracefs top(find_or_mount());
  // Not access(), which knows nothing of capabilities or lockdown.
  if (!Fd(::open((top.path_ / "tracing_on").c_str(), O_RDWR | O_CLOEXEC))) {
    const int code = errno;
    throw Unsupported(Privileges::of_this_process().tracefs_needs(top.path_, code));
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

void Tracefs::put(const fs::path& file, std::string_view text, bool truncate) const {
  const Fd fd = Fd::open(path_ / file, O_WRONLY | (truncate ? O_TRUNC : O_APPEND));
  // Without the newline some files act only when they are closed, and cannot report an error.
  write_all(fd.get(), std::string(text) + "\n", file.native());
}

void Tracefs::put_or_explain(const fs::path& file, std::string_view text, bool truncate) const {
  const std::string log_before = try_read_file(path_ / "error_log").value_or("");
  try {
    put(file, text, truncate);
  } catch (const SystemError& error) {
    const std::string log = try_read_file(path_ / "error_log").value_or("");
    const std::string words = log == log_before ? "" : fmt::format(" ({})", newest_error(log));
    throw SystemError(fmt::format("{} refused '{}'{}", file.native(), text, words), error.code());
  }
}

void Tracefs::write(const fs::path& file, std::string_view text) const {
  put_or_explain(file, text, true);
}

void Tracefs::append(const fs::path& file, std::string_view text) const {
  put_or_explain(file, text, false);
}

void Tracefs::clear(const fs::path& file) const {
  Fd::open(path_ / file, O_WRONLY | O_TRUNC);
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

Tracefs Tracefs::make_instance(Undo& undo) const {
  return make_instance(new_tracing_name(), undo);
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
  undo.change({UndoStep::Kind::remove_folder, folder},
              [&] { checked(mkdir(folder.c_str(), 0750), "cannot create a tracing instance"); });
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
