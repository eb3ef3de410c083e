#include "sys/machine_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "sys/process_table.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// Folders of the kernel's own, so that there is no file to create, to trust or to leave behind. Every user
// can open /proc, but a container has its own. All containers share one tracefs, but few users can open it.
std::array<Fd, 2> open_places() {
  if (const char* const own = std::getenv("TRACEGATE_LOCK"); own != nullptr && *own != '\0') {
    Fd place(open(own, O_RDONLY | O_CLOEXEC));
    if (!place) throw SystemError(fmt::format("cannot open {} (TRACEGATE_LOCK)", own));
    return {std::move(place), Fd()};
  }
  return {Fd::open("/proc", O_RDONLY), Fd(open("/sys/kernel/tracing/instances", O_RDONLY | O_CLOEXEC))};
}

// A line reads "1: FLOCK  ADVISORY  WRITE 812 00:15:1 0 EOF".
std::string holder_of(const Fd& place) {
  struct stat info {};
  fstat(place.get(), &info);
  const std::string id = fmt::format("{:02x}:{:02x}:{}", major(info.st_dev), minor(info.st_dev), info.st_ino);
  for (const std::string& line : split(try_read_file("/proc/locks").value_or(""), "\n")) {
    const Strings words = split(line);
    if (words.size() < 6 || words[1] != "FLOCK" || words[5] != id) continue;
    const auto pid = static_cast<pid_t>(parse_unsigned(words[4]).value_or(0));
    if (is_running(pid)) return ": " + describe_process(pid);
  }
  return "";
}

}  // namespace

MachineLock::MachineLock(const std::function<void(const std::string&)>& notify) : held_(open_places()) {
  for (const Fd& place : held_) {
    // Polled, so that Ctrl-C gets through.
    for (bool told = false; place && flock(place.get(), LOCK_EX | LOCK_NB) != 0; told = true) {
      if (errno != EWOULDBLOCK) throw SystemError("cannot lock this kernel against other runs");
      if (!told) notify("waiting for another run on this kernel" + holder_of(place));
      wait_readable({}, Deadline(std::chrono::milliseconds(20)));
    }
  }
}

}  // namespace tracegate
