#pragma once

#include <gtest/gtest.h>

#include "base/error.h"
#include "scenario/scenario.h"

namespace tracegate {

inline Vocabulary made_up_vocabulary() {
  const TracerSchema counters{"count-all",
                              {{"events", KeyType::texts, true}},
                              [](const Settings& settings) -> std::optional<SettingProblem> {
                                if (!is_one_of("bogus", settings.texts("events"))) return std::nullopt;
                                return SettingProblem{"events", "bogus", "no such event", "try 'cycles'"};
                              },
                              [](const Settings& settings, std::string_view metric) {
                                return metric.starts_with("counter.") &&
                                       is_one_of(metric.substr(8), settings.texts("events"));
                              }};
  const TracerSchema probe{
      "probe",
      {{"function", KeyType::text, false,
        [](std::string_view name) { return contains(name, "*") ? "" : std::string(name); }},
       {"object", KeyType::file},
       {"depth", KeyType::count},
       {"timed", KeyType::flag}},
      [](const Settings& settings) -> std::optional<SettingProblem> {
        if (settings.text("function") == "main") return SettingProblem{"function", "", "not in the kernel"};
        if (settings.has("function") && settings.has("object"))
          return SettingProblem{"", "", "give only one"};
        return std::nullopt;
      },
      [](const Settings& settings, std::string_view metric) {
        return settings.flag("timed") && metric == "function_latency_p50";
      }};
  return {
      {"read", "page-fault"}, {counters, probe}, {{"read", {{"size", Parameter::Kind::bytes, 1, 1 << 20}}}}};
}

// Runs each test in an empty folder, so that diagnostics hold short, fixed paths.
class ScenarioFixture : public testing::Test {
 protected:
  void SetUp() override { fs::current_path(folder); }
  void TearDown() override { fs::current_path(previous_folder_); }

  Scenario load(std::string_view text) const {
    write_file_atomically("s.toml", text);
    return load_scenarios({"s.toml"}, vocabulary).front();
  }

  std::string fault_in(const std::vector<fs::path>& paths) const {
    try {
      load_scenarios(paths, vocabulary);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  // Two lines.
  const std::string workload = "[workload]\nbuiltin = 'read'\n";
  const Vocabulary vocabulary = made_up_vocabulary();
  const TempFolder temp;
  const fs::path folder = fs::canonical(temp.path());

 private:
  const fs::path previous_folder_ = fs::current_path();
};

}  // namespace tracegate
