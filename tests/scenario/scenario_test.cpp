#include "scenario/fixture.h"

namespace tracegate {
namespace {

using Shares = std::map<std::string, double>;

using Scenarios = ScenarioFixture;

TEST_F(Scenarios, AWorkloadAloneGivesTheControl) {
  const Scenario scenario = load(workload);
  EXPECT_EQ(scenario.name, "s");
  EXPECT_EQ(scenario.description, "");
  EXPECT_EQ(scenario.folder, folder);
  EXPECT_EQ(scenario.workload.builtin, "read");
  EXPECT_EQ(scenario.workload.operations, 1U);
  ASSERT_EQ(scenario.tracers.size(), 1U);
  EXPECT_EQ(scenario.tracers[0].name, "none");
  EXPECT_EQ(scenario.tracers[0].type, "none");
  EXPECT_EQ(scenario.tracers[0].rules.gate.tolerance, std::nullopt);
}

TEST_F(Scenarios, CommandsAndFilesStartAtTheScenarioAndStayAsWritten) {
  write_file_atomically("suite/data/x", "");
  write_file_atomically("suite/run", "#!/bin/sh\n");
  fs::permissions("suite/run", fs::perms::owner_all);
  write_file_atomically("suite/s.toml", R"(
name = "mine"
description = "Größe"
[workload]
command = ["./run", "", "a b"]
operations = 5_000_000_000
files = ["data/", "../suite/run"]
)");
  const Scenario scenario = load_scenarios({"./suite/s.toml"}, vocabulary).front();
  EXPECT_EQ(scenario.name, "mine");
  EXPECT_EQ(scenario.description, "Größe");
  EXPECT_EQ(scenario.folder, folder / "suite");
  EXPECT_EQ(scenario.workload.builtin, "");
  EXPECT_EQ(scenario.workload.command, (Strings{"./run", "", "a b"}));
  EXPECT_EQ(scenario.workload.operations, 5'000'000'000U);
  EXPECT_EQ(scenario.workload.files, (Strings{"data/", "../suite/run"}));
}

TEST_F(Scenarios, ReadsAFileSavedOnWindows) {
  EXPECT_EQ(load("\ufeff[workload]\r\ncommand = ['sh']").workload.command, Strings{"sh"});
}

TEST_F(Scenarios, ATracerHasDefaults) {
  const TracerSpec tracer = load(workload + "[[tracer]]\ntype = 'probe'").tracers.at(1);
  EXPECT_EQ(tracer.name, "probe");
  EXPECT_EQ(tracer.scope, Scope::workload);
  EXPECT_TRUE(tracer.settings.values.empty());
  EXPECT_EQ(tracer.rules.events_per_op, std::nullopt);
  EXPECT_EQ(tracer.rules.max_lost, 0);
  EXPECT_EQ(tracer.rules.max_overhead.share, std::nullopt);
}

TEST_F(Scenarios, ReadsEveryKeyOfATracer) {
  write_file_atomically("mine.o", "");
  const Scenario scenario = load(workload + R"(
[[tracer]]
name = "mine"
type = "probe"
object = "mine.o"
depth = 2147483647
timed = true
scope = "system"
events_per_op = 0.5
events_tolerance = "2 %"
max_lost = "100%"
max_overhead = ["25%", "1.5us", "150 instructions"]

[[tracer]]
type = "probe"
function = "vfs_read"
events_per_op = 0
max_overhead = "200ns"
)");
  ASSERT_EQ(scenario.tracers.size(), 3U);
  const TracerSpec& first = scenario.tracers[1];
  EXPECT_EQ(first.name, "mine");
  EXPECT_EQ(first.type, "probe");
  EXPECT_EQ(first.settings.text("object"), "mine.o");
  EXPECT_EQ(first.settings.count("depth"), 2147483647);
  EXPECT_TRUE(first.settings.flag("timed"));
  EXPECT_EQ(first.settings.values.size(), 3U);
  EXPECT_EQ(first.scope, Scope::system);
  EXPECT_EQ(first.rules.events_per_op, 0.5);
  EXPECT_EQ(first.rules.events_tolerance, 0.02);
  EXPECT_EQ(first.rules.max_lost, 1);
  EXPECT_EQ(first.rules.max_overhead.share, 0.25);
  EXPECT_EQ(first.rules.max_overhead.nanoseconds, 1500);
  EXPECT_EQ(first.rules.max_overhead.instructions, 150);

  const TracerSpec& second = scenario.tracers[2];
  EXPECT_EQ(second.settings.text("function"), "vfs_read");
  EXPECT_EQ(second.rules.events_per_op, 0);
  EXPECT_EQ(second.rules.max_overhead.nanoseconds, 200);
  EXPECT_EQ(second.rules.max_overhead.instructions, std::nullopt);
}

TEST_F(Scenarios, EachCellGetsTheGateForWhatItReports) {
  const Scenario scenario = load(workload + R"(
[gate]
tolerance = "2%"
[gate.metrics]
latency_p99 = "10%"
slowdown = "3%"
counter.page-faults = "1%"
"counter.a.b" = "4%"

[[tracer]]
type = "count-all"
events = ["page-faults", "a.b"]

[[tracer]]
type = "probe"
timed = true
[tracer.gate]
tolerance = "0%"
metrics = { latency_p99 = "20%", function_latency_p50 = "5%" }
)");
  const Gate& control = scenario.tracers.at(0).rules.gate;
  EXPECT_EQ(control.tolerance, 0.02);
  EXPECT_EQ(control.metrics, (Shares{{"latency_p99", 0.1}}));
  const Gate& counters = scenario.tracers.at(1).rules.gate;
  EXPECT_EQ(counters.tolerance, 0.02);
  EXPECT_EQ(
      counters.metrics,
      (Shares{
          {"latency_p99", 0.1}, {"slowdown", 0.03}, {"counter.page-faults", 0.01}, {"counter.a.b", 0.04}}));
  const Gate& probe = scenario.tracers.at(2).rules.gate;
  EXPECT_EQ(probe.tolerance, 0);
  EXPECT_EQ(probe.metrics,
            (Shares{{"latency_p99", 0.2}, {"slowdown", 0.03}, {"function_latency_p50", 0.05}}));
}

TEST_F(Scenarios, AFolderGivesItsOwnTomlFilesByNameAndEachOnce) {
  for (const char* file : {"d/b.TOML", "d/a.toml", "d/c.toml", "d/.e.toml", "d/f.txt", "d/g.toml/h.toml"}) {
    write_file_atomically(file, workload);
  }
  Strings names;
  for (const Scenario& scenario : load_scenarios({"d/c.toml", "d", folder / "d/../d/a.toml"}, vocabulary)) {
    names.push_back(scenario.name);
  }
  EXPECT_EQ(names, (Strings{"c", "a", "b"}));
}

TEST_F(Scenarios, EveryBadPathIsReported) {
  write_file_atomically("d/read.toml", workload);
  create_folder("empty");
  EXPECT_EQ(fault_in({"d/raed.toml", "d/read", "empty", "gone/x"}),
            R"(d/raed.toml: error: no such file or folder
hint: did you mean 'd/read.toml'?
d/read: error: no such file or folder
hint: did you mean 'd/read.toml'?
empty: error: the folder holds no scenario
hint: a scenario is a *.toml file; subfolders are not searched
gone/x: error: no such file or folder)");
}

TEST_F(Scenarios, ABrokenLinkInAFolderIsNotSkipped) {
  write_file_atomically("d/a.toml", workload);
  fs::create_symlink("gone", "d/b.toml");
  EXPECT_EQ(fault_in({"d"}), "d/b.toml: error: cannot read the file: No such file or directory");
}

TEST_F(Scenarios, NamesAreUniqueAcrossFiles) {
  write_file_atomically("a.toml", workload);
  write_file_atomically("b.toml", "name = 'a'\n" + workload);
  write_file_atomically("d/a.toml", workload);
  EXPECT_EQ(fault_in({"a.toml", "b.toml", "d"}),
            R"(b.toml:1:8: error: there is already a scenario named 'a', in a.toml
  name = 'a'
         ^~~
hint: choose another name
d/a.toml:1:1: error: there is already a scenario named 'a', in a.toml
hint: add name = "..." at the top of the file)");
}

TEST_F(Scenarios, ADefaultNameMustBePlainToo) {
  write_file_atomically(".a.toml", workload);
  EXPECT_EQ(fault_in({".a.toml"}), R"(.a.toml:1:1: error: the file's name '.a' cannot name a scenario
hint: add name = "..." at the top of the file)");
}

TEST_F(Scenarios, ListsExpandIntoScenariosWithStableNames) {
  write_file_atomically("s.toml", workload + "cpus = [2]\nsize = [1, 4096, '0.5 MiB']");
  const std::vector<Scenario> scenarios = load_scenarios({"s.toml"}, vocabulary);
  Strings names;
  for (const Scenario& scenario : scenarios) names.push_back(scenario.name);
  ASSERT_EQ(names, (Strings{"s,size=1,cpus=2", "s,size=4KiB,cpus=2", "s,size=512KiB,cpus=2"}));
  EXPECT_FALSE(scenarios[0].workload.parameters.has("size"));
  EXPECT_EQ(scenarios[1].workload.parameters.count("size"), 4096);
  EXPECT_EQ(scenarios[1].workload.cpus, 2U);
  EXPECT_EQ(load(workload + "size = 4096").name, "s");
}

}  // namespace
}  // namespace tracegate
