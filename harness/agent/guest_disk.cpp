#include "agent/guest_disk.h"

#include <fmt/format.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/programs.h"
#include "model/parameters.h"
#include "sys/mailbox.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

void load_modules() {
  for (const fs::path& file : list_folder(mailbox::folder)) {
    if (!file.filename().string().starts_with(disk_module_prefix)) continue;
    if (syscall(SYS_finit_module, Fd::open(file, O_RDONLY).get(), "", 0) != 0 && errno != EEXIST) {
      throw SystemError("cannot load " + file.filename().string());
    }
  }
}

// Unlike a RAM disk it has a request queue, so the block layer's tracepoints fire.
std::string make_loop_device() {
  constexpr off_t disk_size = off_t{256} << 20;
  if (!fs::exists("/dev/loop-control"))
    throw KernelLacks("the kernel has no loop device (CONFIG_BLK_DEV_LOOP)");
  const Fd image = Fd::open(fs::path(mailbox::folder) / "disk.img", O_RDWR | O_CREAT);
  checked(ftruncate(image.get(), disk_size), "cannot size the disk");
  const int number = ioctl(Fd::open("/dev/loop-control", O_RDWR).get(), LOOP_CTL_GET_FREE);
  std::string device = fmt::format("/dev/loop{}", checked(number, "cannot find a loop device"));
  checked(ioctl(Fd::open(device, O_RDWR).get(), LOOP_SET_FD, image.get()), "cannot set up " + device);
  return device;
}

// The UUID and hash seed are fixed, so that the layout repeats. Lazy initialisation is off, or its kernel
// thread would run during the measurement.
void format_as_ext4(const std::string& device) {
  if (!find_program(disk_formatter, "/")) {
    throw Unsupported(fmt::format("{} is not installed; Debian's package is e2fsprogs", disk_formatter));
  }
  const std::string id = "74726163-6567-4174-a500-000000000001";
  const Captured made =
      capture({.command = split(fmt::format("{0} -q -t ext4 -b 4096 -N 8192 -U {1} -E "
                                            "hash_seed={1},lazy_itable_init=0,lazy_journal_init=1 {2}",
                                            disk_formatter, id, device))},
              60s);
  if (!made.status.success()) {
    throw Error(fmt::format("{} {}: {}", disk_formatter, made.status.describe(), last_lines(made.errors, 3)));
  }
}

}  // namespace

fs::path scratch_parent(const Workload& workload) {
  const std::vector<Mount>& mounts = workload.surroundings.mounts;
  if (!workload.builtin.empty() && !mounts.empty() && !needs_disk(workload)) return mounts.front().at;
  const bool in_guest = fs::exists(mailbox::request_file);
  if (!in_guest || !needs_disk(workload)) return fs::temp_directory_path();
  fs::path folder = fs::path(mailbox::folder) / "disk";
  if (fs::exists(folder)) return folder;

  load_modules();
  if (!contains(read_file("/proc/filesystems"), "ext4"))
    throw KernelLacks("the kernel has no ext4 (CONFIG_EXT4_FS)");
  const std::string device = make_loop_device();
  format_as_ext4(device);
  create_folder(folder);
  // A commit by the timer would land in one round and not in the next.
  checked(mount(device.c_str(), folder.c_str(), "ext4", MS_NOATIME, "commit=3600"), "cannot mount " + device);
  return folder;
}

}  // namespace tracegate
