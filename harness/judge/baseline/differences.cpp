#include "judge/baseline/differences.h"

#include <fmt/format.h>

#include <set>

namespace tracegate {
namespace {

void add_if_different(Strings& phrases, std::string_view what, const std::string& now,
                      const std::string& before) {
  if (now == before) return;
  phrases.push_back(fmt::format("{} is {}, was {}", what, now.empty() ? "not set" : now,
                                before.empty() ? "not set" : before));
}

void add_cpu_differences(Strings& phrases, const Environment& now, const Environment& before) {
  add_if_different(phrases, "CPU model", now.cpu_model, before.cpu_model);
  add_if_different(phrases, "CPU count", std::to_string(now.cpu_count), std::to_string(before.cpu_count));
}

using TextMap = std::map<std::string, std::string>;

std::set<std::string> differing_keys(const TextMap& a, const TextMap& b) {
  std::set<std::string> keys;
  for (const auto& [key, value] : a) {
    if (!b.contains(key) || b.at(key) != value) keys.insert(key);
  }
  for (const auto& [key, value] : b) {
    if (!a.contains(key)) keys.insert(key);
  }
  return keys;
}

std::string words_only_in(const std::string& text, const std::string& other) {
  Strings words = split(text);
  const Strings others = split(other);
  std::erase_if(words, [&](const std::string& word) { return is_one_of(word, others); });
  return join(words, " ");
}

void add_word_changes(Strings& phrases, const std::string& what, const std::string& now,
                      const std::string& before) {
  Strings edits;
  if (const std::string added = words_only_in(now, before); !added.empty()) edits.push_back("adds " + added);
  if (const std::string removed = words_only_in(before, now); !removed.empty())
    edits.push_back("drops " + removed);
  if (!edits.empty()) phrases.push_back(what + " " + join(edits, " and "));
}

void add_list(Strings& phrases, std::string_view noun, const Strings& names) {
  if (names.empty()) return;
  phrases.push_back(fmt::format("{}{} {}", noun, names.size() > 1 ? "s" : "", join(names, ", ")));
}

}  // namespace

Strings setup_differences(const Setup& now, const Setup& before) {
  const auto value = [](const Setup& setup, const std::string& key) -> std::string {
    if (!setup.contains(key)) return "";
    return "'" + setup.at(key) + "'";
  };
  Strings phrases;
  for (const std::string& key : differing_keys(now, before)) {
    add_if_different(phrases, key, value(now, key), value(before, key));
  }
  return phrases;
}

Strings method_differences(const Environment& now, const Environment& before) {
  Strings phrases;
  add_if_different(phrases, "the measuring method's version", std::to_string(now.method),
                   std::to_string(before.method));
  add_if_different(phrases, "architecture", now.architecture, before.architecture);
  if (now.is_guest() || before.is_guest()) {
    add_if_different(phrases, "accelerator", now.accelerator, before.accelerator);
    add_cpu_differences(phrases, now, before);
  }
  return phrases;
}

Strings environment_differences(const Environment& now, const Environment& before) {
  Strings phrases;
  add_if_different(phrases, "release", now.release, before.release);
  if (!now.commit.empty() && !before.commit.empty())
    add_if_different(phrases, "commit", now.commit, before.commit);
  add_word_changes(phrases, "command line", now.command_line, before.command_line);
  if (now.image_hash != before.image_hash) phrases.emplace_back("kernel image differs");
  if (!now.is_guest() && !before.is_guest()) add_cpu_differences(phrases, now, before);
  add_if_different(phrases, "QEMU", now.qemu, before.qemu);
  // Another kernel names other flags on the same CPU.
  if (now.image_hash == before.image_hash && !now.guest_cpu.empty() && !before.guest_cpu.empty())
    add_word_changes(phrases, "the guest's CPU", now.guest_cpu, before.guest_cpu);
  if (!now.mitigations.empty() && !before.mitigations.empty()) {
    for (const auto& [side, other, word] :
         {std::tuple(&now, &before, "on"), std::tuple(&before, &now, "off")}) {
      for (const std::string& mitigation : side->mitigations) {
        if (!is_one_of(mitigation, other->mitigations))
          phrases.push_back(fmt::format("mitigation now {}: {}", word, mitigation));
      }
    }
  }
  add_if_different(phrases, "compiler", now.compiler, before.compiler);
  add_if_different(phrases, "libc", now.libc, before.libc);
  return phrases;
}

Strings content_differences(const Contents& now, const Contents& before) {
  Strings phrases;
  for (const std::string& path : differing_keys(now, before)) {
    phrases.push_back(fmt::format("contents of {} differ", path));
  }
  return phrases;
}

Strings not_run(const Result& result, const KernelRun& kernel, const std::vector<Baseline>& baselines) {
  std::set<std::string> scenarios_run;
  std::set<std::string> tracers_run;
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    scenarios_run.insert(cell.scenario);
    tracers_run.insert(cell.tracer);
  }

  Strings scenarios;
  Strings tracers;
  Strings cells;
  for (const Baseline& baseline : baselines) {
    if (!baseline.is_of(kernel)) continue;
    if (!scenarios_run.contains(baseline.scenario)) {
      scenarios.push_back(baseline.scenario);
      continue;
    }
    for (const BaselineCell& cell : baseline.cells) {
      if (!tracers_run.contains(cell.tracer)) {
        add_once(tracers, cell.tracer);
      } else if (result.find_cell(kernel.label, baseline.scenario, cell.tracer) == nullptr) {
        cells.push_back(baseline.scenario + "/" + cell.tracer);
      }
    }
  }

  Strings phrases;
  add_list(phrases, "scenario", scenarios);
  add_list(phrases, "tracer", tracers);
  add_list(phrases, "cell", cells);
  return phrases;
}

}  // namespace tracegate
