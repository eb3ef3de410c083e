#include "sys/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/architecture.h"
#include "arch/native.h"
#include "base/error.h"
#include "base/text.h"

namespace tracegate {

std::string cpu_info(std::string_view key) {
  for (const std::string& text : split(try_read_file("/proc/cpuinfo").value_or(""), "\n")) {
    const std::string_view line = text;
    const std::size_t colon = line.find(':');
    if (trim(line.substr(0, colon)) == key) return std::string(trim(line.substr(colon + 1)));
  }
  return "";
}

std::string cpu_identity() {
  Strings identity;
  for (const std::string& key : native_architecture().machine.cpu_identity) identity.push_back(cpu_info(key));
  return join(identity, "-");
}

std::string cpu_model_name() {
  const std::string name = cpu_info("model name");
  return name.empty() ? cpu_identity() : name;
}

std::string cpu_features() {
  return cpu_info(native_architecture().machine.cpu_features);
}

void require_usual_pages() {
  if (const auto size = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)); size != native::page_size)
    throw Unsupported(
        fmt::format("it needs pages of {} KiB, and this kernel has {}", native::page_size >> 10, size >> 10));
}

std::vector<int> parse_cpu_list(std::string_view list) {
  std::vector<int> cpus;
  for (const std::string& range : split(list, ",\n")) {
    const Strings ends = split(range, "-");
    for (int cpu = std::stoi(ends.at(0)); cpu <= std::stoi(ends.back()); ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

std::string mitigation_in(std::string_view state) {
  const std::size_t colon = state.find(": ");
  // Without microcode the kernel calls itself vulnerable, but runs the mitigation all the same.
  const bool is_on = state.starts_with("Mitigation") ||
                     (state.starts_with("Vulnerable") && contains(state, ", no microcode"));
  if (!is_on || colon == std::string_view::npos) return "";
  const std::string_view how = state.substr(colon + 2);
  return std::string(trim(how.substr(0, how.find_first_of(";,"))));
}

Strings active_mitigations() {
  Strings found;
  std::error_code absent;
  for (const fs::directory_entry& file :
       fs::directory_iterator("/sys/devices/system/cpu/vulnerabilities", absent)) {
    const std::string how = mitigation_in(try_read_file(file.path()).value_or(""));
    if (!how.empty()) found.push_back(file.path().filename().native() + ": " + how);
  }
  std::ranges::sort(found);
  // `pti=on` isolates page tables on a CPU that is not affected, and only this flag tells.
  if (is_one_of("pti", split(cpu_info("flags")))) add_once(found, "meltdown: PTI");
  return found;
}

std::vector<int> online_cpus() {
  return parse_cpu_list(try_read_file("/sys/devices/system/cpu/online").value_or("0"));
}

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  checked(sched_getaffinity(0, sizeof allowed, &allowed), "cannot read the CPU affinity");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

bool in_initial_pid_namespace() {
  constexpr ino_t initial = 0xeffffffc;  // the kernel's PROC_PID_INIT_INO
  struct stat info {};
  return stat("/proc/self/ns/pid", &info) != 0 || info.st_ino == initial;
}

void require_kernel_file(std::string_view path, const std::string& reason) {
  if (access(std::string(path).c_str(), F_OK) == 0) return;
  const bool in_sysfs = path.starts_with("/sys/");
  if (access(in_sysfs ? "/sys/kernel" : "/proc/sys/kernel", F_OK) != 0)
    throw Unsupported(in_sysfs ? "/sys is not mounted" : "/proc is not mounted");
  throw KernelLacks(reason);
}

fs::path helper_program(std::string_view name) {
  fs::path path = fs::read_symlink("/proc/self/exe").parent_path() / name;
  if (access(path.c_str(), X_OK) != 0) {
    throw Error(fmt::format("{}: {}; it is built with tracegate, and must stay beside it and be executable",
                            path.native(), errno_text(errno)));
  }
  return path;
}

fs::path helper_program(std::string_view name, const Architecture& architecture) {
  if (&architecture == &native_architecture()) return helper_program(name);
  fs::path path = fs::read_symlink("/proc/self/exe").parent_path() / architecture.uname / name;
  if (access(path.c_str(), X_OK) != 0) {
    throw Error(fmt::format("this build of tracegate has no programs for {}: {} is missing",
                            architecture.name, path.native()));
  }
  return path;
}

}  // namespace tracegate
