#include "agent/surroundings.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/error.h"
#include "sys/cgroups.h"
#include "tracefs/tracefs.h"

namespace tracegate {
namespace {

void put_setting(const fs::path& file, const std::string& value) {
  write_all(Fd::open(file, O_WRONLY).get(), value + "\n", file.native());
}

// A change that needs root, or that a container forbids, is no fault of the scenario.
void change_kernel(const std::string& action, const std::function<void()>& change) {
  try {
    change();
  } catch (const SystemError& error) {
    const std::string problem = fmt::format("cannot {}: {}", action, errno_text(error.code()));
    if (error.code() == EACCES || error.code() == EPERM || error.code() == EROFS)
      throw Unsupported(problem + "; run as root, or in a guest");
    throw Error(problem);
  }
}

// Writing the old value back does not undo these: they go one way only, or reset others.
bool has_lasting_effect(const fs::path& file) {
  return is_one_of(
      file.filename().string(),
      {"unprivileged_bpf_disabled", "ptrace_scope", "modules_disabled", "kexec_load_disabled", "tainted",
       "dirty_bytes", "dirty_ratio", "dirty_background_bytes", "dirty_background_ratio", "overcommit_kbytes",
       "overcommit_ratio", "ip_forward", "forwarding", "disable_ipv6"});
}

void set_sysctl(const std::string& name, const std::string& value, bool in_guest, Undo& undo) {
  // As for sysctl(8), a name with a slash is a path, in which an interface may have dots.
  const fs::path file = fs::path("/proc/sys") / (contains(name, "/") ? name : replace_all(name, ".", "/"));
  if (!fs::is_regular_file(file)) throw KernelLacks("the kernel has no sysctl " + name);
  change_kernel(fmt::format("set the sysctl {} to {}", name, value), [&] {
    if (in_guest) return put_setting(file, value);
    const std::optional<std::string> old = try_read_file(file);
    if (old && split(*old) == split(value)) return;
    if (!old || has_lasting_effect(file))
      throw Unsupported(fmt::format("the sysctl {} could not be set back, so only a guest takes it", name));
    undo.change({UndoStep::Kind::write, file, std::string(trim(*old))}, [&] { put_setting(file, value); });
  });
}

void make_folder(const fs::path& folder, Undo& undo) {
  undo.change({UndoStep::Kind::remove_folder, folder},
              [&] { checked(mkdir(folder.c_str(), 0755), "mkdir"); });
}

void mount_one(const Mount& wanted, Undo& undo) {
  static const std::map<std::string, unsigned long> common_options{{"noatime", MS_NOATIME},
                                                                   {"nodiratime", MS_NODIRATIME},
                                                                   {"relatime", MS_RELATIME},
                                                                   {"strictatime", MS_STRICTATIME},
                                                                   {"nosuid", MS_NOSUID},
                                                                   {"nodev", MS_NODEV},
                                                                   {"noexec", MS_NOEXEC},
                                                                   {"ro", MS_RDONLY},
                                                                   {"defaults", 0}};
  unsigned long flags = 0;
  Strings own_options;
  for (const std::string& option : split(wanted.options, ",")) {
    if (common_options.contains(option)) {
      flags |= common_options.at(option);
    } else {
      own_options.push_back(option);
    }
  }
  const std::string with = wanted.options.empty() ? "" : " with " + wanted.options;
  change_kernel(fmt::format("mount a {} at {}{}", wanted.type, wanted.at, with), [&] {
    fs::path folder;
    for (const fs::path& part : fs::path(wanted.at)) {
      folder /= part;
      if (!fs::exists(folder)) make_folder(folder, undo);
    }
    const char* const type = wanted.type.c_str();
    if (mount(type, wanted.at.c_str(), type, flags, join(own_options, ",").c_str()) == 0) return;
    if (errno == ENODEV) throw KernelLacks("the kernel has no file system " + wanted.type);
    throw SystemError("mount");
  });
}

fs::path workload_cgroup() {
  return fs::path(root_cgroup) / own_tracing_name();
}

std::string controller_of(const std::string& setting) {
  return setting.substr(0, setting.find('.'));
}

// Those that systemd enables for a service, and those that the settings need.
void enable_controllers(const KernelSettings& settings) {
  const fs::path root = root_cgroup;
  Strings wanted{"cpu", "memory", "pids"};
  for (const auto& [name, value] : settings) wanted.push_back(controller_of(name));
  for (const std::string& controller : split(read_file(root / "cgroup.controllers"))) {
    if (is_one_of(controller, wanted)) put_setting(root / "cgroup.subtree_control", "+" + controller);
  }
}

// On a live machine no controller is enabled for it: others could come to rely on one before it was taken
// back.
void make_cgroup(const KernelSettings& settings, bool in_guest, Undo& undo) {
  if (in_guest && !mount_root_cgroup()) throw KernelLacks("the kernel has no cgroups (CONFIG_CGROUPS)");
  if (!has_root_cgroup()) throw Unsupported(fmt::format("{} is not a cgroup2 file system", root_cgroup));
  if (in_guest) enable_controllers(settings);
  const fs::path group = workload_cgroup();
  change_kernel("make a cgroup", [&] { make_folder(group, undo); });
  for (const auto& setting : settings) {
    const auto& [name, value] = setting;
    if (!fs::exists(group / name)) {
      const std::string problem = fmt::format("a cgroup here has no {}; its controllers are: {}", name,
                                              trim(read_file(group / "cgroup.controllers")));
      if (in_guest) throw KernelLacks(problem);
      throw Unsupported(problem);
    }
    change_kernel(fmt::format("set the cgroup's {} to {}", name, value),
                  [&] { put_setting(group / setting.first, setting.second); });
  }
}

}  // namespace

SurroundingsInPlace::SurroundingsInPlace(const Workload& workload, bool in_guest) {
  if (!in_guest && !workload.builtin.empty() && !workload.setup.empty() && workload.teardown.empty())
    throw Unsupported("nothing would undo this built-in's 'setup'; add a 'teardown', or run it in a guest");
  const Surroundings& wanted = workload.surroundings;
  for (const auto& [name, value] : wanted.sysctl) set_sysctl(name, value, in_guest, undo_);
  if (wanted.cgroup) make_cgroup(*wanted.cgroup, in_guest, undo_);
  // In a namespace of our own, nobody else sees the mounts, and they go away with us.
  if (!wanted.mounts.empty() && !in_guest) {
    change_kernel("make a namespace for the mounts", [] {
      checked(unshare(CLONE_NEWNS), "unshare");
      checked(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "mount");
    });
  }
  for (const Mount& one : wanted.mounts) {
    mount_one(one, undo_);
    mounts_.folders.push_back(one.at);
  }
}

// A folder that we made cannot be removed while it is a mount point in our namespace.
SurroundingsInPlace::Mounts::~Mounts() {
  for (; !folders.empty(); folders.pop_back()) umount2(folders.back().c_str(), MNT_DETACH);
}

void move_to_workload_cgroup(pid_t process) {
  change_kernel("move the workload to its cgroup",
                [&] { put_setting(workload_cgroup() / "cgroup.procs", std::to_string(process)); });
}

}  // namespace tracegate
