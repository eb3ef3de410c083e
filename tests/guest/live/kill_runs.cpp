// kill_runs TRACEGATE KILLS SEED [CASE ...]: kills runs on this kernel at seeded moments, beside a
// bystander's probes and events, and compares the machine's state after each. For a throw-away guest only.

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "kill_cases.h"
#include "machine_state.h"
#include "sys/mailbox.h"
#include "sys/process.h"

namespace tracegate::live {
namespace {

using namespace std::chrono_literals;

const fs::path top = "/sys/kernel/tracing";
constexpr auto patience = 10min;

enum class Blow { ctrl_c, terminate, kill_group, kill_agent, kill_guardian, all_then_clean, all_then_run };
constexpr auto blow_names =
    std::to_array({"SIGINT to the group", "SIGTERM", "SIGKILL to the group", "SIGKILL to the agent",
                   "SIGKILL to the guardian", "SIGKILL to all, then clean", "SIGKILL to all, then a run"});

void put(const fs::path& file, const std::string& text, int mode = O_APPEND) {
  write_all(Fd::open(top / file, O_WRONLY | mode).get(), text + "\n", file.native());
}

// Its probe fires only when this process asks for its group.
void watch_as_bystander(const fs::path& buffer) {
  put(buffer / "events/theirs/asked/filter", fmt::format("common_pid == {}", getpid()));
  put(buffer / "events/theirs/asked/enable", "1");
  for (int call = 0; call < 3; ++call) getpgid(0);
  put(buffer / "trace_marker", "a bystander's words");
}

void set_up_bystander() {
  put("kprobe_events", "p:theirs/asked __x64_sys_getpgid");
  put("kprobe_events", "p:tracegate_lookalike __x64_sys_getsid");
  put("uprobe_events", "p:theirs/started /bin/sh:0x1000");
  put("synthetic_events", "their_latency u64 ns");
  create_folder(top / "instances/theirs");
  put("instances/theirs/trace_clock", "mono", O_TRUNC);
  put("instances/theirs/events/theirs/asked/trigger", "hist:keys=common_pid");
  put("instances/theirs/options/irq-info", "0", O_TRUNC);
  put("instances/theirs/options/context-info", "0", O_TRUNC);
  watch_as_bystander("instances/theirs");
  // Names come from a cache that tracing fills.
  put("options/context-info", "0", O_TRUNC);
  put("buffer_size_kb", "64", O_TRUNC);
  put("snapshot", "0", O_TRUNC);
  // The kernel mounts tracefs here for whoever looks first, as bpftrace does.
  list_folder("/sys/kernel/debug/tracing");
}

void use_top_level(bool in_use) {
  put("events/theirs/asked/enable", "0");
  Fd::open(top / "trace", O_WRONLY | O_TRUNC);
  if (in_use) watch_as_bystander("");
}

template <typename Condition>
bool eventually(const Condition& holds) {
  for (const Deadline deadline(patience); !deadline.passed(); std::this_thread::sleep_for(20ms)) {
    if (holds()) return true;
  }
  return false;
}

std::vector<Task> named(std::string_view name) {
  std::vector<Task> found = tasks();
  std::erase_if(found, [&](const Task& task) { return task.name != name; });
  return found;
}

class Campaign {
 public:
  Campaign(fs::path tracegate, std::size_t seed) : tracegate_(std::move(tracegate)), random_(seed) {}

  // False if the run ended before its moment.
  bool strike(const Case& subject, Blow blow) {
    const bool top_in_use = !subject.needs_top_level;
    if (std::exchange(top_in_use_, top_in_use) != top_in_use) {
      use_top_level(top_in_use);
      before_ = machine_state();
    }
    idle_ = glance();
    const State bpf_before = bpf_objects();
    // From 1 ms to 1 s after the tracer first shows: setting up, measuring and taking down all fall in that.
    const std::chrono::milliseconds delay(
        std::lround(std::pow(1000, static_cast<double>(random_()) / 0x1p32)));

    const Fd log = memory_file("");
    Process run({.command = prepare(subject), .fds = {Launch::null_device, log.get(), log.get()}});
    bool has_shown = false;
    eventually([&] { return (has_shown = shows(subject)) || run.ended(); });
    if (!has_shown) throw Error(subject.name + " never showed:\n" + reread(log));
    std::this_thread::sleep_for(delay);
    const bool was_attached = shows(subject);
    const bool has_hit = hit(run, blow);
    if (!run.wait(Deadline(patience))) throw Error("tracegate did not end");
    if (has_hit) follow_up(blow);

    eventually([&] { return bpf_objects() == bpf_before; });
    Strings found = differences(bpf_before, bpf_objects());
    for (const std::string& difference : differences(before_, machine_state())) found.push_back(difference);
    fmt::print("{}: {}, {} ms in{}: {}\n", subject.name, blow_names.at(static_cast<std::size_t>(blow)),
               delay.count(),
               !has_hit       ? " (too late)"
               : was_attached ? " (attached)"
                              : "",
               found.empty() ? "same" : "DIFFERENT");
    std::fflush(stdout);
    found.resize(std::min<std::size_t>(found.size(), 20));
    if (!found.empty()) throw Error(join(found, "\n") + "\n" + reread(log));
    attached_ += has_hit && was_attached ? 1 : 0;
    return has_hit;
  }

  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    // std::shuffle differs between libraries.
    for (std::size_t size = items.size(); size > 1; --size)
      std::swap(items[size - 1], items[random_() % size]);
  }

  bool sees_difference() const { return !differences(before_, machine_state()).empty(); }
  unsigned attached() const { return attached_; }
  std::size_t values_compared() const { return before_.size(); }

 private:
  Strings prepare(const Case& subject) const {
    write_file_atomically("recipe.sh", subject.recipe);
    if (subject.tracer.empty()) return {tracegate_, "validate", "--timeout", "10m", "recipe.sh"};
    write_file_atomically("case.toml", fmt::format("workload = {{{}}}\ntracer = [{}{{name = 'it', {}}}]\n",
                                                   subject.workload, subject.members, subject.tracer));
    return {tracegate_, "run", "--kernel", "host", "--timeout", "10m", "--tracer", "it", "case.toml"};
  }

  static std::string glance() {
    std::string seen = std::to_string(list_folder(top / "instances").size() + bpf_objects().size());
    for (const char* file : {"dynamic_events", "current_tracer", "tracing_on", "stack_max_size",
                             "per_cpu/cpu0/buffer_size_kb"}) {
      seen += try_read_file(top / file).value_or("");
    }
    return seen;
  }

  bool shows(const Case& subject) const {
    if (!subject.tool.empty()) return !named(subject.tool).empty();
    if (!subject.name.starts_with("perf-")) return glance() != idle_;
    for (const Task& agent : named("tracegate-agent")) {
      std::error_code gone;
      for (fs::directory_iterator fd(fmt::format("/proc/{}/fd", agent.pid), gone); fd != end(fd);
           fd.increment(gone)) {
        if (contains(fs::read_symlink(*fd, gone).native(), "perf_event")) return true;
      }
    }
    return false;
  }

  static bool hit(const Process& run, Blow blow) {
    if (run.ended()) return false;
    if (blow == Blow::ctrl_c) return kill(-run.pid(), SIGINT) == 0;
    if (blow == Blow::terminate) return kill(run.pid(), SIGTERM) == 0;
    if (blow == Blow::kill_group) return kill(-run.pid(), SIGKILL) == 0;
    // Generations: tracegate, the guardian, the agent, and the workload with any tool.
    std::vector<std::vector<int>> family{{run.pid()}};
    const std::vector<Task> all = tasks();
    while (family.size() < 4) {
      std::vector<int> children;
      for (const Task& task : all) {
        if (std::count(family.back().begin(), family.back().end(), task.parent) == 0) continue;
        if (family.size() != 2 || task.name == "tracegate-agent") children.push_back(task.pid);
      }
      family.push_back(children);
    }
    if (family[2].empty()) return false;
    if (blow == Blow::kill_guardian) return kill(family[1][0], SIGKILL) == 0;
    if (blow == Blow::kill_agent) return kill(family[2][0], SIGKILL) == 0;
    // All are stopped first, so that none can clear up after another.
    for (const int signal : {SIGSTOP, SIGKILL}) {
      // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile std::views::reverse
      for (auto generation = family.rbegin(); generation != family.rend(); ++generation) {
        for (const int pid : *generation) kill(pid, signal);
      }
    }
    return true;
  }

  // After the other blows all must be undone by the time that tracegate ends.
  void follow_up(Blow blow) const {
    if (blow != Blow::kill_group && blow != Blow::all_then_clean && blow != Blow::all_then_run) return;
    // Our parent is the agent of the guest itself.
    const auto is_ours = [](const Task& task) {
      return task.pid != getppid() && is_one_of(task.name, {"tracegate-guard", "tracegate-agent"});
    };
    eventually([&] { return std::ranges::none_of(tasks(), is_ours); });
    if (blow == Blow::kill_group) return;
    const Captured next =
        capture({.command = {tracegate_, blow == Blow::all_then_run ? "doctor" : "clean"}}, patience);
    if (!next.status.success()) throw Error("clearing up " + next.status.describe() + "\n" + next.errors);
  }

  fs::path tracegate_;
  std::mt19937 random_;
  std::optional<bool> top_in_use_;
  State before_;
  std::string idle_;
  unsigned attached_ = 0;
};

void require_live_bystander() {
  const fs::path trace = top / "instances/theirs/trace";
  const std::size_t before = split(read_file(trace), "\n").size();
  getpgid(0);
  if (split(read_file(trace), "\n").size() != before + 1)
    throw Error("the bystander's probe no longer fires");
}

void run(const Strings& words) {
  if (!fs::exists(mailbox::request_file)) throw Error("this runs only in a guest of `tracegate exec`");
  const std::size_t kills = std::stoul(words.at(2));
  const std::size_t seed = std::stoul(words.at(3));
  const Strings wanted(words.begin() + 4, words.end());
  Campaign campaign(fs::absolute(words[1]), seed);
  for (const char* folder : {"/run", "/work-folder"}) create_folder(folder);
  fs::current_path("/work-folder");
  set_up_bystander();
  // So that a blow falls when it is due.
  const sched_param priority{1};
  sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority);

  std::vector<Case> all = kill_cases();
  std::erase_if(all, [&](const Case& one) { return !wanted.empty() && !is_one_of(one.name, wanted); });
  if (all.empty()) throw Error("there is no such case");
  // Dealt from shuffled decks, so that even a short campaign has each case and each blow.
  std::vector<Case> cases;
  std::vector<Blow> blows;
  for (std::size_t done = 0; done < kills; ++done, cases.pop_back(), blows.pop_back()) {
    if (cases.empty()) campaign.shuffle(cases = all);
    if (blows.empty()) {
      for (std::size_t blow = 0; blow < blow_names.size(); ++blow) blows.push_back(static_cast<Blow>(blow));
      campaign.shuffle(blows);
    }
    for (int misses = 0; !campaign.strike(cases.back(), blows.back()); ++misses) {
      if (misses == 20) throw Error(cases.back().name + " always ends before it can be killed");
    }
  }
  require_live_bystander();
  if (!campaign.sees_difference()) throw Error("the comparison has missed the bystander's new event");
  fmt::print("{} kills, {} with the tracer attached; {} values compared after each; no difference\n", kills,
             campaign.attached(), campaign.values_compared());
}

}  // namespace
}  // namespace tracegate::live

int main(int argc, char** argv) {
  try {
    tracegate::live::run({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kill_runs: %s\n", error.what());
    return 1;
  }
}
