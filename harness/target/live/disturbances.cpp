#include "target/live/disturbances.h"

#include <fmt/format.h>

#include <algorithm>

#include "sys/machine.h"

namespace tracegate {
namespace {

constexpr const char* cpus_folder = "sys/devices/system/cpu";
// Not the one under debugfs, which the kernel mounts when it is looked at.
constexpr const char* tracing_folder = "sys/kernel/tracing";

// Over less than half a second, a single tick would be a large share.
constexpr double least_ticks = 50;
constexpr double most_steal = 0.02;
constexpr double most_sibling_use = 0.1;

double number_at(const Strings& words, std::size_t index) {
  return index < words.size() ? static_cast<double>(parse_unsigned(words[index]).value_or(0)) : 0;
}

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

}  // namespace

DisturbanceWatch::DisturbanceWatch(int cpu, fs::path root)
    : cpu_(cpu), root_(std::move(root)), at_start_(read_ticks()), other_tracers_(other_tracers()) {}

std::vector<Disturbance> DisturbanceWatch::found() const {
  using Kind = Disturbance::Kind;
  const Ticks ticks = ticks_since_start();
  std::vector<Disturbance> all{{Kind::governor, governor()},
                               {Kind::turbo, turbo()},
                               {Kind::steal, steal(ticks)},
                               {Kind::load, load(ticks)},
                               {Kind::smt_sibling, smt_sibling(ticks)},
                               {Kind::other_tracer, other_tracers_}};
  std::erase_if(all, [](const Disturbance& one) { return one.message.empty(); });
  return all;
}

std::string DisturbanceWatch::read(const fs::path& file) const {
  return std::string(trim(try_read_file(root_ / file).value_or("")));
}

DisturbanceWatch::Ticks DisturbanceWatch::read_ticks() const {
  Ticks ticks;
  for (const std::string& line : split(read("proc/stat"), "\n")) {
    const Strings words = split(line);
    const auto cpu = line.starts_with("cpu") ? parse_unsigned(words[0].substr(3)) : std::nullopt;
    if (!cpu) continue;
    // user, nice, system, idle, iowait, irq, softirq, steal
    const auto at = [&](std::size_t index) { return number_at(words, index); };
    const double busy = at(1) + at(2) + at(3) + at(6) + at(7);
    ticks.cpus[static_cast<int>(*cpu)] = {busy + at(4) + at(5) + at(8), busy, at(8)};
  }
  // The second field is the name, which may hold anything. The times are fields 14 to 17.
  const std::string status = read("proc/self/stat");
  const Strings fields = split(status.substr(status.rfind(')') + 1));
  for (std::size_t field = 14; field <= 17; ++field) ticks.own += number_at(fields, field - 3);
  return ticks;
}

DisturbanceWatch::Ticks DisturbanceWatch::ticks_since_start() const {
  const Ticks now = read_ticks();
  Ticks since{.own = now.own - at_start_.own};
  for (const auto& [cpu, end] : now.cpus) {
    const auto start = at_start_.cpus.find(cpu);
    if (start == at_start_.cpus.end() || end.all - start->second.all < least_ticks) continue;
    since.cpus[cpu] = {end.all - start->second.all, end.busy - start->second.busy,
                       end.stolen - start->second.stolen};
  }
  return since;
}

std::string DisturbanceWatch::governor() const {
  const std::string name = read(fmt::format("{}/cpu{}/cpufreq/scaling_governor", cpus_folder, cpu_));
  if (name.empty() || name == "performance") return "";
  return fmt::format("CPU {} has the '{}' governor, so its speed follows the load", cpu_, name);
}

std::string DisturbanceWatch::turbo() const {
  const fs::path cpus = cpus_folder;
  const bool is_on = read(cpus / "intel_pstate/no_turbo") == "0" || read(cpus / "cpufreq/boost") == "1";
  return is_on ? "turbo is on, so the CPU's speed follows its temperature and the other cores' work" : "";
}

std::string DisturbanceWatch::steal(const Ticks& ticks) const {
  if (!ticks.cpus.contains(cpu_)) return "";
  const double share = ticks.cpus.at(cpu_).stolen / ticks.cpus.at(cpu_).all;
  return share < most_steal ? ""
                            : fmt::format("the hypervisor took {} of CPU {}'s time", percent(share), cpu_);
}

std::string DisturbanceWatch::load(const Ticks& ticks) {
  if (ticks.cpus.empty()) return "";
  double busy = 0;
  for (const auto& [cpu, spent] : ticks.cpus) busy += spent.busy / spent.all;
  // A workload's partner is killed and never waited for, so one whole CPU is taken to be ours.
  const double others = busy - std::max(1.0, ticks.own / ticks.cpus.begin()->second.all);
  if (others < std::max(0.5, static_cast<double>(ticks.cpus.size()) / 4)) return "";
  return fmt::format("other programs kept at least {:.1f} of the {} CPUs busy", others, ticks.cpus.size());
}

std::string DisturbanceWatch::smt_sibling(const Ticks& ticks) const {
  for (const int sibling :
       parse_cpu_list(read(fmt::format("{}/cpu{}/topology/thread_siblings_list", cpus_folder, cpu_)))) {
    if (sibling == cpu_ || !ticks.cpus.contains(sibling)) continue;
    const double share = ticks.cpus.at(sibling).busy / ticks.cpus.at(sibling).all;
    if (share < most_sibling_use) continue;
    return fmt::format("CPU {} shares its core with CPU {}, which was busy {} of the time", cpu_, sibling,
                       percent(share));
  }
  return "";
}

std::string DisturbanceWatch::other_tracers() const {
  Strings signs;
  const auto look_into = [&](const fs::path& folder, const std::string& place) {
    const std::string tracer = read(folder / "current_tracer");
    if (!tracer.empty() && tracer != "nop") signs.push_back(fmt::format("the {} tracer{}", tracer, place));
    const Strings events = split(read(folder / "set_event"));
    if (events.empty()) return;
    signs.push_back(fmt::format("the event {}{}{}", events[0],
                                events.size() > 1 ? fmt::format(" and {} more", events.size() - 1) : "",
                                place));
  };
  const fs::path tracing = tracing_folder;
  look_into(tracing, "");
  // Most users may not list it.
  std::error_code denied;
  for (const fs::directory_entry& instance : fs::directory_iterator(root_ / tracing / "instances", denied)) {
    const std::string name = instance.path().filename();
    look_into(tracing / "instances" / name, " in the instance " + name);
  }
  if (read("proc/sys/kernel/stack_tracer_enabled") == "1") signs.emplace_back("the stack tracer");
  // BPF programs and perf's kprobes show only here.
  if (const Strings hooked = split(signs.empty() ? read(tracing / "enabled_functions") : "");
      !hooked.empty()) {
    signs.push_back("a hook on " + hooked[0]);
  }
  for (const std::string& line : split(read("proc/self/status"), "\n")) {
    const Strings words = split(line);
    if (words.size() == 2 && words[0] == "TracerPid:" && words[1] != "0")
      signs.push_back(fmt::format("process {}, which traces tracegate", words[1]));
  }
  return signs.empty() ? "" : "someone else is tracing: " + join(signs, ", ");
}

}  // namespace tracegate
