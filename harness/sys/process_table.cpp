#include "sys/process_table.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <optional>
#include <thread>

#include "base/files.h"
#include "base/invoker.h"
#include "base/text.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view nul("\0", 1);

struct Running {
  pid_t parent = 0;
  std::string started;  // with the pid, this identifies a process even if pids are reused
  char state = 0;
};

std::optional<Running> look_up(pid_t pid) {
  constexpr std::size_t threads = 17;
  constexpr std::size_t start_time = 19;
  const Strings fields = stat_fields(pid);
  if (fields.size() <= start_time) return std::nullopt;
  // A process whose first thread has ended shows as a zombie too.
  if (is_one_of(fields[0], {"Z", "X"}) && fields[threads] == "1") return std::nullopt;
  return Running{static_cast<pid_t>(parse_unsigned(fields[1]).value_or(0)), fields[start_time], fields[0][0]};
}

std::map<pid_t, Running> look_up_families(const ProcessFilter& chosen) {
  std::map<pid_t, Running> others;
  std::map<pid_t, Running> found;
  for (const pid_t pid : all_processes()) {
    if (const auto process = look_up(pid)) (chosen(pid) ? found : others)[pid] = *process;
  }
  const auto adopt = [&](const auto& entry) {
    return found.contains(entry.second.parent) && found.insert(entry).second;
  };
  while (std::erase_if(others, adopt) > 0) {
  }
  found.erase(getpid());
  return found;
}

bool is_same(pid_t pid, const Running& known) {
  const auto now = look_up(pid);
  return now && now->started == known.started;
}

std::vector<pid_t> pids_of(const std::map<pid_t, Running>& processes) {
  std::vector<pid_t> pids;
  pids.reserve(processes.size());
  for (const auto& [pid, process] : processes) pids.push_back(pid);
  return pids;
}

// Only a kernel with CONFIG_PROC_CHILDREN lists a thread's children. On any other, each process has to be
// asked for its parent.
class Parentage {
 public:
  std::vector<pid_t> children_of(pid_t pid, pid_t thread) {
    std::vector<pid_t> children;
    if (const auto list = try_read_file(fmt::format("/proc/{}/task/{}/children", pid, thread))) {
      for (const std::string& child : split(*list))
        children.push_back(static_cast<pid_t>(parse_unsigned(child).value_or(0)));
    } else if (thread == pid) {
      if (by_parent_.empty()) ask_all();
      children = by_parent_[pid];
    }
    return children;
  }

 private:
  void ask_all() {
    for (const pid_t pid : all_processes()) {
      // Not look_up(): the CPU time of a child that has ended counts until it is reaped.
      const Strings fields = stat_fields(pid);
      if (fields.size() > 1)
        by_parent_[static_cast<pid_t>(parse_unsigned(fields[1]).value_or(0))].push_back(pid);
    }
  }

  std::map<pid_t, std::vector<pid_t>> by_parent_;
};

}  // namespace

std::string read_about(pid_t pid, const char* file) {
  return try_read_file(fmt::format("/proc/{}/{}", pid, file)).value_or("");
}

// The line reads "812 (any name) S 1 ...".
Strings stat_fields(pid_t pid) {
  const std::string line = read_about(pid, "stat");
  return split(std::string_view(line).substr(line.rfind(')') + 1));
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  for (const fs::path& entry : list_folder("/proc")) {
    if (const auto pid = parse_unsigned(entry.filename().native())) pids.push_back(static_cast<pid_t>(*pid));
  }
  return pids;
}

std::string describe_process(pid_t pid) {
  constexpr std::size_t longest_command = 60;
  struct stat info {};
  if (stat(fmt::format("/proc/{}", pid).c_str(), &info) != 0) return fmt::format("pid {}", pid);
  Strings words = split(read_about(pid, "cmdline"), nul);
  if (words.empty()) words.emplace_back(trim(read_about(pid, "comm")));
  words[0] = fs::path(words[0]).filename();
  std::string command = join(split(join(words, " ")), " ");
  if (command.size() > longest_command) command = command.substr(0, longest_command) + "...";
  return fmt::format("pid {} ({}, user {})", pid, printable(command), user_name(info.st_uid));
}

bool is_running(pid_t pid) {
  return look_up(pid).has_value();
}

char state_of(pid_t thread) {
  return look_up(thread).value_or(Running()).state;
}

std::vector<pid_t> children_of(pid_t pid) {
  return Parentage().children_of(pid, pid);
}

std::vector<pid_t> process_tree(pid_t root) {
  Parentage parentage;
  std::vector<pid_t> threads;
  for (std::vector<pid_t> processes{root}; !processes.empty();) {
    const pid_t pid = processes.back();
    processes.pop_back();
    for (const fs::path& task : list_folder(fmt::format("/proc/{}/task", pid))) {
      threads.push_back(static_cast<pid_t>(parse_unsigned(task.filename().native()).value_or(0)));
      for (const pid_t child : parentage.children_of(pid, threads.back())) processes.push_back(child);
    }
  }
  return threads;
}

// A breakpoint turns the page that holds it into the process's own copy.
bool has_hooked_code(pid_t pid) {
  const Strings variables = split(read_about(pid, "environ"), nul);
  if (std::ranges::any_of(variables, [](const std::string& variable) {
        return variable.starts_with("LD_PRELOAD=") || variable.starts_with("LD_AUDIT=");
      })) {
    return true;
  }
  const std::string maps = read_about(pid, "smaps");
  for (std::size_t code = 0; (code = maps.find(" r-xp ", code + 1)) != std::string::npos;) {
    const std::size_t copied = maps.find("\nAnonymous:", code);
    if (copied == std::string::npos || split(maps.substr(copied, 40)).at(1) != "0") return true;
  }
  return maps.empty();
}

bool handles_signal(pid_t pid, int signal) {
  const Strings words = split(read_about(pid, "status"));
  const auto key = std::find(words.begin(), words.end(), "SigCgt:");
  if (signal < 1 || words.end() - key < 2) return false;
  return (std::strtoull(key[1].c_str(), nullptr, 16) >> (signal - 1) & 1U) != 0;
}

// The file reads "/autogroup-123 nice 0".
std::string session_serial(pid_t pid) {
  const Strings words = split(read_about(pid, "autogroup"), "- \n");
  return words.size() > 1 ? words[1] : "";
}

bool has_variable(pid_t pid, const std::string& variable) {
  return is_one_of(variable, split(read_about(pid, "environ"), nul));
}

std::vector<pid_t> find_families(const ProcessFilter& chosen) {
  return pids_of(look_up_families(chosen));
}

std::vector<pid_t> end_families(const ProcessFilter& chosen) {
  std::map<pid_t, Running> left = look_up_families(chosen);
  // One that was only a descendant must not get away by losing its parent.
  const auto is_wanted = [&](pid_t pid) {
    return chosen(pid) || (left.contains(pid) && is_same(pid, left[pid]));
  };
  const auto send = [&](int signal, std::chrono::milliseconds patience) {
    for (const auto& [pid, process] : left) {
      if (is_same(pid, process)) kill(pid, signal);
    }
    const auto runs = [](const auto& entry) { return is_same(entry.first, entry.second); };
    // Not wait_readable, which gives up after Ctrl-C.
    for (const Deadline deadline(patience); std::ranges::any_of(left, runs) && !deadline.passed();)
      std::this_thread::sleep_for(20ms);
    left = look_up_families(is_wanted);
  };
  if (!left.empty()) send(SIGINT, 3s);
  for (const Deadline deadline(20s); !left.empty() && !deadline.passed();) send(SIGKILL, 1s);
  return pids_of(left);
}

}  // namespace tracegate
