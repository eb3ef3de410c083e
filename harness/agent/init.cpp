// tracegate-init: the only program in a guest's snapshot. It prepares the guest, waits to be saved, and after
// each restore unpacks the payload and starts the agent.
//
// Any change to this binary costs every user a new boot, so it uses libc and the mailbox header alone.

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sys/mailbox.h"

namespace {

namespace mailbox = tracegate::mailbox;

[[noreturn]] void fail(const char* action, const char* detail = "") {
  std::fprintf(stderr, "tracegate-init: %s%s: %s\n", action, detail, std::strerror(errno));
  tcdrain(STDERR_FILENO);
  reboot(RB_AUTOBOOT);
  _exit(1);
}

bool mount_at(const char* type, const char* folder) {
  mkdir(folder, 0755);
  return mount(type, folder, type, 0, nullptr) == 0;
}

void mount_file_systems() {
  if (!mount_at("proc", "/proc")) fail("cannot mount /proc (CONFIG_PROC_FS)");
  if (!mount_at("sysfs", "/sys")) fail("cannot mount /sys (CONFIG_SYSFS)");
  if (!mount_at("devtmpfs", "/dev")) fail("cannot mount /dev (CONFIG_DEVTMPFS)");
  // A kernel without one of these shows as an unsupported tracer, not as a failed boot.
  mount_at("devpts", "/dev/pts");
  mount_at("tmpfs", "/dev/shm");
  mount_at("tracefs", "/sys/kernel/tracing");
  mount_at("debugfs", "/sys/kernel/debug");
  mount_at("securityfs", "/sys/kernel/security");
  mount_at("bpf", "/sys/fs/bpf");
  mount(nullptr, "/", nullptr, MS_REMOUNT, "size=90%");
  mkdir("/tmp", 01777);
  mkdir(mailbox::folder, 0755);
  for (const auto& [target, link] : {std::pair{"/proc/self/fd", "/dev/fd"},
                                     {"fd/0", "/dev/stdin"},
                                     {"fd/1", "/dev/stdout"},
                                     {"fd/2", "/dev/stderr"}}) {
    if (symlink(target, link) != 0) fail("cannot create ", link);
  }
}

void bring_up_loopback() {
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  ifreq request{};
  std::strcpy(request.ifr_name, "lo");
  request.ifr_flags = IFF_UP;
  ioctl(fd, SIOCSIFFLAGS, &request);
  close(fd);
}

void write_if_present(const char* path, const char* text) {
  const int fd = open(path, O_WRONLY);
  if (fd >= 0 && write(fd, text, std::strlen(text)) < 0) std::perror(path);
  close(fd);
}

void start_other_cpus() {
  for (unsigned cpu = 1;; ++cpu) {
    std::array<char, 64> path{};
    std::snprintf(path.data(), path.size(), "/sys/devices/system/cpu/cpu%u/online", cpu);
    if (access(path.data(), F_OK) != 0) return;
    write_if_present(path.data(), "1");
  }
}

// Housekeeping that runs on a timer would land in one measurement and not in the next.
void stop_periodic_work() {
  write_if_present("/proc/sys/vm/stat_interval", "86400");
  write_if_present("/proc/sys/vm/dirty_writeback_centisecs", "0");
  write_if_present("/proc/sys/vm/compaction_proactiveness", "0");
  write_if_present("/proc/sys/kernel/watchdog", "0");
  write_if_present("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs", "86400000");
}

void save_symbols() {
  const int from = open("/proc/kallsyms", O_RDONLY);
  const int to = open(mailbox::symbols_file, O_WRONLY | O_CREAT, 0444);
  std::array<char, 65536> buffer;
  for (ssize_t size = 0; (size = read(from, buffer.data(), buffer.size())) > 0;) {
    if (write(to, buffer.data(), size) != size) fail("cannot save the kernel's symbols");
  }
  close(from);
  close(to);
}

class Payload {
 public:
  explicit Payload(mailbox::Port& port) : port_(port) {}

  // Hands the next `size` bytes to `take`, in pieces. False if the payload has ended.
  template <typename Take>
  bool consume(std::size_t size, Take take) {
    while (size > 0) {
      if (position_ == filled_) {
        filled_ = port_.call(mailbox::Call::read_payload);
        position_ = 0;
        if (filled_ == 0) return false;
      }
      const std::size_t piece = std::min(size, filled_ - position_);
      take(port_.data().data() + position_, piece);
      position_ += piece;
      size -= piece;
    }
    return true;
  }

  bool read(void* into, std::size_t size) {
    return consume(size, [next = static_cast<char*>(into)](const char* data, std::size_t piece) mutable {
      next = std::copy_n(data, piece, next);
    });
  }

 private:
  mailbox::Port& port_;
  std::size_t position_ = 0;
  std::size_t filled_ = 0;
};

void unpack(Payload& payload) {
  for (mailbox::Entry entry{}; payload.read(&entry, sizeof entry);) {
    std::array<char, PATH_MAX> name{};
    payload.read(name.data(), entry.path_size);
    const char* const path = name.data();
    if (S_ISDIR(entry.mode)) {
      if (mkdir(path, entry.mode & 07777) != 0 && errno != EEXIST) fail("cannot create ", path);
    } else if (S_ISLNK(entry.mode)) {
      std::array<char, PATH_MAX> target{};
      payload.read(target.data(), entry.contents_size);
      if (symlink(target.data(), path) != 0 && errno != EEXIST) fail("cannot create ", path);
    } else {
      const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, entry.mode & 0777);
      if (fd < 0) fail("cannot create ", path);
      payload.consume(entry.contents_size, [&](const char* data, std::size_t size) {
        errno = ENOSPC;
        if (write(fd, data, size) != static_cast<ssize_t>(size)) fail("cannot write ", path);
      });
      close(fd);
    }
  }
}

int run_agent() {
  const pid_t agent = fork();
  if (agent == 0) {
    umask(022);
    execl(mailbox::agent_file, mailbox::agent_file, "--guest", nullptr);
    std::perror("tracegate-init: cannot start the agent");
    _exit(127);
  }
  if (agent < 0) fail("cannot start the agent");
  // Orphans are ours to reap too.
  int status = 0;
  while (wait(&status) != agent) {
  }
  tcdrain(STDERR_FILENO);
  return status;
}

}  // namespace

int main() {
  umask(0);
  mount_file_systems();
  if constexpr (tracegate::native::has_bare_devices) {
    for (const char* const file : mailbox::device_switches) write_if_present(file, "1");
  }
  mailbox::Port port;
  if (!port.open()) fail("cannot map the PCI devices that lead to the host (CONFIG_PCI)");
  // The kernel hands on the parameters that it does not know.
  if (std::getenv("start_cpus") != nullptr) start_other_cpus();
  bring_up_loopback();
  stop_periodic_work();
  save_symbols();

  // Late boot work would preempt the first measurements. The host says how long to let it settle: under
  // -icount, idle time is free.
  sleep(static_cast<unsigned>(port.call(mailbox::Call::booted)));
  port.call(mailbox::Call::ready);

  Payload payload(port);
  unpack(payload);
  port.call(mailbox::Call::agent_ended, run_agent());
  fail("the host did not stop the guest");
}
