#include "machine_state.h"

#include <fmt/format.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"

namespace tracegate::live {
namespace {

// Files that block or act when they are opened, constants, and the kernel's caches and counters.
const Strings unread = split(
    "trace_pipe trace_pipe_raw snapshot_raw trace_marker trace_marker_raw free_buffer user_events_data "
    "README "
    "available_filter_functions available_filter_functions_addrs available_events printk_formats "
    "saved_cmdlines saved_tgids touched_functions dyn_ftrace_total_info kprobe_profile uprobe_profile stats "
    "stack_trace timerlat_fd");

void add_file(const fs::path& file, State& state) {
  if (auto text = try_read_file(file)) state[file] = std::move(*text);
}

// set_event tells which are enabled.
void add_events(const fs::path& folder, State& state) {
  for (const auto& system : fs::directory_iterator(folder)) {
    if (!system.is_directory()) continue;
    for (const auto& event : fs::directory_iterator(system)) {
      if (!event.is_directory()) continue;
      add_file(event.path() / "filter", state);
      add_file(event.path() / "trigger", state);
    }
  }
}

void add_folder(const fs::path& folder, State& state) {
  state[folder] = "a folder";
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name == "events") {
      add_events(entry, state);
    } else if (entry.is_directory()) {
      add_folder(entry, state);
    } else if (!is_one_of(name, unread)) {
      add_file(entry, state);
    }
  }
}

}  // namespace

State machine_state() {
  State state;
  add_folder("/sys/kernel/tracing", state);
  add_file("/sys/kernel/debug/kprobes/list", state);
  add_file("/proc/mounts", state);
  for (const fs::path& file : list_folder("/proc/sys/kernel")) {
    for (const char* word : {"trace", "perf_", "bpf", "kptr"}) {
      if (contains(file.filename().native(), word)) add_file(file, state);
    }
  }
  for (const char* folder : {"/tmp", "/run/tracegate", "/sys/fs/bpf"}) {
    for (const fs::path& file : list_folder(folder)) state[file] = "a file";
  }
  for (const Task& task : tasks()) state[fmt::format("process {}", task.pid)] = task.name;
  return state;
}

State bpf_objects() {
  State state;
  for (const auto& [kind, command] : {std::pair{"program", BPF_PROG_GET_NEXT_ID},
                                      {"map", BPF_MAP_GET_NEXT_ID},
                                      {"link", BPF_LINK_GET_NEXT_ID},
                                      {"BTF", BPF_BTF_GET_NEXT_ID}}) {
    for (bpf_attr query{}; syscall(SYS_bpf, command, &query, sizeof query) == 0; query.next_id = 0) {
      query.start_id = query.next_id;
      state[fmt::format("BPF {} {}", kind, query.next_id)] = "loaded";
    }
  }
  return state;
}

Strings differences(const State& before, const State& after) {
  Strings found;
  for (const auto& [name, value] : before) {
    const auto now = after.find(name);
    if (now == after.end()) {
      found.push_back(name + " has gone");
    } else if (now->second != value) {
      found.push_back(fmt::format("{} was '{}' and is '{}'", name, trim(value), trim(now->second)));
    }
  }
  for (const auto& [name, value] : after) {
    if (!before.contains(name)) found.push_back(fmt::format("{} is new: {}", name, trim(value)));
  }
  return found;
}

std::vector<Task> tasks() {
  constexpr int kthreadd = 2;
  // Polled for often, and most of a guest's processes are these.
  static std::map<int, bool> is_kernel_thread{{kthreadd, true}};
  std::vector<Task> found;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const int pid = static_cast<int>(parse_unsigned(entry.path().filename().native()).value_or(kthreadd));
    if (is_kernel_thread[pid]) continue;
    const std::string line = try_read_file(entry.path() / "stat").value_or("");
    const std::size_t start = line.find('(') + 1;
    const std::size_t end = line.rfind(')');
    if (end == std::string::npos) continue;
    const Strings fields = split(line.substr(end + 1, 24));
    const int parent = std::stoi(fields.at(1));
    is_kernel_thread[pid] = parent == kthreadd;
    if (parent != kthreadd && fields[0] != "Z" && fields[0] != "X")
      found.push_back({pid, parent, line.substr(start, end - start)});
  }
  return found;
}

}  // namespace tracegate::live
