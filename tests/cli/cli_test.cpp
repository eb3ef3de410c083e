// The commands, as far as they need no guest. On the host, only our own processes' software events are
// counted.

#include <fmt/format.h>

#include "model/documents.h"
#include "support/command.h"
#include "support/kernels.h"
#include "support/results.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* read_workload = "[workload]\nbuiltin = 'read'\n";

// With a kernel that cannot boot, and a QEMU that only notes that it was started.
class NoGuest : public CommandTest {
 protected:
  void SetUp() override {
    write("bzImage", made_up::bzimage());
    write("read.toml", read_workload);
    write_program("qemu", "#!/bin/sh\ntouch started\necho 'qemu: out of order' >&2\nexit 1\n");
    variables.insert(variables.end(),
                     {"TRACEGATE_CACHE=" + (folder / "cache").string(), "TRACEGATE_QEMU=./qemu"});
  }

  Ran run(Strings arguments) const {
    arguments.insert(arguments.begin(), {"run", "--kernel", "bzImage"});
    return tracegate(arguments);
  }
  bool qemu_started() const { return fs::exists(folder / "started"); }
};

TEST_F(NoGuest, HelpAndVersionGoToStandardOutput) {
  EXPECT_THAT(tracegate({"--version"}).output, StartsWith("tracegate "));
  const Ran help = tracegate({"run", "--help"});
  EXPECT_TRUE(exited(help, 0));
  EXPECT_THAT(help.output, HasSubstr("--save-baseline"));
  EXPECT_TRUE(exited(tracegate({}), 2, "a command is needed"));
  EXPECT_TRUE(exited(tracegate({"rnu"}), 2, "did you mean 'run'?"));
}

TEST_F(NoGuest, ABadScenarioIsShownWithItsPlaceBeforeAnyBoot) {
  write("bad.toml", std::string(read_workload) + "[[tracer]]\ntype = 'kprobe-hist'\nfuncton = 'vfs_read'\n");
  const Ran ran = run({"read.toml", "bad.toml"});
  EXPECT_TRUE(exited(ran, 2));
  EXPECT_THAT(ran.errors, AllOf(StartsWith("bad.toml:5:1: error: "), HasSubstr("^~~~~~~"),
                                HasSubstr("did you mean 'function'?")));
  EXPECT_EQ(ran.output, "");
  EXPECT_FALSE(qemu_started());
  EXPECT_FALSE(fs::exists(folder / "reports"));
}

TEST_F(NoGuest, BadOptionsAreRefusedBeforeAnyBoot) {
  write("baselines/damaged/instructions/read.json", "{");
  for (const auto& [options, words] : std::vector<std::pair<std::string, std::string>>{
           {"--kernl x", "did you mean '--kernel'?"},
           {"--kernel bzImage", "two kernels are labelled 'bzImage'"},
           {"--kernel read.toml", "is not a bzImage"},
           {"--kernel damaged=bzImage", "read.json"},
           {"--kernel host --clock instructions", "needs a guest"},
           {"--clock wal", "did you mean 'wall'?"},
           {"--format yaml", "unknown value 'yaml'"},
           {"--tracer ebpf", "no scenario has a tracer 'ebpf'"},
           {"--timeout soon", "not a time limit"},
           {"--jobs 0", "--jobs"},
           {"--carry missing", "cannot carry missing"},
           {"--out read.toml/reports", "cannot write to"},
           {"--against host", "like with like"},
           {"--against bzImage --save-baseline", "excludes"},
           {"--against-append pti=off", "requires --against"},
           {"missing.toml", "no such file"}}) {
    EXPECT_TRUE(exited(run(split("read.toml " + options)), 2, words)) << options;
  }
  EXPECT_FALSE(qemu_started());
}

TEST_F(NoGuest, AScriptThatCannotStartIsRefusedWithTheReason) {
  write("script.toml", "[workload]\ncommand = ['./script']\n");
  for (const auto& [text, words] : {std::pair{"echo hello\n", "does not start with a line such as #!/bin/sh"},
                                    {"#!/bin/sh\r\necho hello\r\n", "has Windows line endings"},
                                    {"#!/no/such/shell -e\n", "needs /no/such/shell, which is missing"}}) {
    write_program("script", text);
    EXPECT_TRUE(exited(run({"script.toml"}), 2, words));
    EXPECT_TRUE(exited(tracegate({"exec", "--kernel", "bzImage", "--", "./script"}), 125, words));
  }
  EXPECT_FALSE(qemu_started());
}

TEST_F(NoGuest, AQemuThatFailsIsAnErrorInItsOwnWords) {
  const Judged ran = judged({"run", "--kernel", "bzImage", "read.toml"});
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("read/none"), Status::error, "qemu: out of order"));
  EXPECT_TRUE(qemu_started());
  EXPECT_THAT(list_folder(folder / "cache/snapshots"), testing::IsEmpty());
}

TEST_F(NoGuest, AMissingQemuIsAnErrorThatNamesItsPackage) {
  variables = {"TRACEGATE_CACHE=" + (folder / "cache").string(),
               "TRACEGATE_QEMU=", "PATH=" + folder.string()};
  const Judged ran = judged({"run", "--kernel", "bzImage", "read.toml"});
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("read/none"), Status::error, "Debian's package is qemu-system-x86"));
  const Ran doctor = tracegate({"doctor", "--kernel", "bzImage"});
  EXPECT_TRUE(exited(doctor, 3));
  EXPECT_THAT(doctor.output, testing::ContainsRegex("qemu +no +.*is not on PATH"));
}

TEST_F(NoGuest, WhatQemuSaysBeforeItsLastWordsIsToldToo) {
  write_program("qemu", "#!/bin/sh\necho 'the cause' >&2\necho 'qemu: giving up' >&2\nexit 1\n");
  const Judged ran = judged({"run", "--kernel", "bzImage", "read.toml"});
  EXPECT_TRUE(has_status(ran.cell("read/none"), Status::error, "the cause; qemu: giving up"));
}

TEST_F(NoGuest, ExecKeepsItsOwnFailuresApartFromTheCommands) {
  const auto exec = [&](const std::string& words) {
    return tracegate(split("exec --kernel bzImage " + words));
  };
  EXPECT_TRUE(exited(exec("-- true"), 125, "qemu: out of order"));
  EXPECT_TRUE(exited(exec(""), 125, "usage:"));
  EXPECT_TRUE(exited(exec("uname -r"), 125, "put -- before a command that has options"));
  EXPECT_TRUE(exited(exec("-- no-such-program"), 127, "there is no program 'no-such-program'"));
}

// With two results, of which the newer has a dearer tracer.
class StoredResults : public CommandTest {
 protected:
  void SetUp() override {
    write("old.json", result_to_json(made_up::result(made_up::guest("before"), 1000, 2000)));
    write("new.json", result_to_json(made_up::result(made_up::guest("after"), 1000, 2500)));
  }
};

TEST_F(StoredResults, CompareFailsARegressionAndPassesTheReverse) {
  const Judged worse = judged({"compare", "old.json", "new.json"});
  EXPECT_TRUE(exited(worse, 1));
  EXPECT_TRUE(has_status(worse.cell("read/none"), Status::pass));
  EXPECT_TRUE(has_status(worse.cell("read/ebpf"), Status::fail, "overhead grew by 500"));
  const Judged better = judged({"compare", "new.json", "old.json"});
  EXPECT_TRUE(exited(better, 0));
  EXPECT_TRUE(better.cell("read/ebpf").judgement.improved);
  EXPECT_FALSE(fs::exists(folder / "reports"));
}

TEST_F(StoredResults, ReportRendersEachFormatAsTheRunDid) {
  const Ran compared = tracegate({"compare", "old.json", "new.json", "--out", "out"});
  const Ran text = tracegate({"report", "out"});
  EXPECT_TRUE(exited(text, 0));
  EXPECT_EQ(text.output, compared.output);
  for (const auto& [format, file] :
       {std::pair{"json", "result.json"}, {"junit", "junit.xml"}, {"markdown", "summary.md"}}) {
    const std::string output = tracegate({"report", "out/result.json", "--format", format}).output;
    EXPECT_THAT(output, HasSubstr("overhead grew by 500")) << format;
    EXPECT_EQ(output, read_file(folder / "out" / file));
  }
}

TEST_F(StoredResults, StacksAreWrittenOnlyWhileTheResultHasThem) {
  Result explained = made_up::result();
  explained.cells[0].profile = {.functions = {{"f", 1000}}, .stacks = {{"main;f", 1000}}};
  write("explained.json", result_to_json(explained));
  EXPECT_TRUE(exited(tracegate({"compare", "old.json", "explained.json", "--out", "out"}), 0));
  EXPECT_EQ(read_file(folder / "out/stacks.folded"), "k;read;none;main;f 1000000\n");
  const Ran plain = tracegate({"compare", "old.json", "new.json", "--out", "out", "--format", "folded"});
  EXPECT_TRUE(exited(plain, 1, "no call stacks"));
  EXPECT_FALSE(fs::exists(folder / "out/stacks.folded"));
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("overhead grew by 500"));
}

TEST_F(StoredResults, AFileThatIsNoResultIsBadInput) {
  write("notes.txt", "hello");
  for (const char* words : {"report notes.txt", "compare old.json notes.txt", "baseline accept notes.txt"}) {
    EXPECT_TRUE(exited(tracegate(split(words)), 2, "notes.txt")) << words;
  }
  EXPECT_TRUE(exited(tracegate({"report", "missing.json"}), 2, "missing.json"));
}

TEST_F(StoredResults, AcceptedBaselinesAreListedAndShown) {
  EXPECT_TRUE(exited(tracegate({"baseline", "list"}), 0, "there are no baselines"));
  EXPECT_TRUE(exited(tracegate({"baseline", "accept", "old.json"}), 0, "saved 2 cells"));
  EXPECT_TRUE(exited(tracegate({"baseline", "accept", "new.json"}), 0));
  EXPECT_TRUE(fs::exists(folder / "baselines/before/instructions/read.json"));
  EXPECT_THAT(tracegate({"baseline", "list"}).output, AllOf(HasSubstr("before"), HasSubstr("after")));
  EXPECT_THAT(tracegate({"baseline", "show", "after", "read"}).output,
              AllOf(HasSubstr("2,500"), Not(HasSubstr("before"))));
  EXPECT_TRUE(exited(tracegate({"baseline", "show", "other"}), 2, "no baseline"));
}

TEST_F(StoredResults, ColourIsOnlyForATerminalThatWantsIt) {
  const Strings compare{"compare", "old.json", "new.json", "--out", "out"};
  variables = {"TERM=xterm", "NO_COLOR="};
  EXPECT_THAT(tracegate(compare).output, AllOf(HasSubstr("FAIL"), Not(HasSubstr("\033"))));
  EXPECT_THAT(on_terminal(compare), HasSubstr("\033["));
  EXPECT_THAT(read_file(folder / "out/summary.md"), Not(HasSubstr("\033")));
  for (const Strings& refusal : {Strings{"TERM=xterm", "NO_COLOR=1"}, Strings{"TERM=dumb", "NO_COLOR="}}) {
    variables = refusal;
    EXPECT_THAT(on_terminal(compare), AllOf(HasSubstr("FAIL"), Not(HasSubstr("\033"))));
  }
}

using Host = CommandTest;

TEST_F(Host, TheWallClockPairsEachTracedRoundWithAControl) {
  write("scenarios/faults.toml", R"(
    workload.builtin = "page-fault"
    tracer = [{type = "perf-stat", events = ["page-faults"], events_per_op = 1, events_tolerance = "1%"}])");
  const Judged ran = judged({"run"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.result.kernel("host").clock, Clock::wall);
  EXPECT_EQ(ran.cell("faults/none").metrics.at(metric::cost).unit, "ns/op");
  EXPECT_GT(ran.figure("faults/none", metric::cost), 0);
  EXPECT_EQ(read_file(folder / "reports/latest/result.json"), ran.output);

  const Cell& counted = ran.cell("faults/perf-stat");
  if (counted.judgement.status == Status::unsupported) {
    // Debian's default for an ordinary user. The guest tests count on a host as root.
    EXPECT_THAT(counted.judgement.reason, HasSubstr("perf"));
    return;
  }
  EXPECT_NEAR(ran.figure("faults/perf-stat", "counter.page-faults"), 1, 0.01);
  EXPECT_EQ(counted.samples.control_cost.size(), counted.samples.cost.size());
}

// Its verdicts depend on what else the machine does. tests/guest/wall_clock_test.cpp checks those.
TEST_F(Host, SelfcheckNamesItsStagesAndPrintsItsFindings) {
  write("calls.toml", "workload.builtin = 'getppid'\n");
  const Ran ran = tracegate({"selfcheck", "calls.toml", "--runs", "2", "--time-budget", "0"});
  EXPECT_TRUE(exited(ran, 0, "unchanged, run 2 of 2\n100% more work planted\n"));
  EXPECT_THAT(ran.output, AllOf(StartsWith("Cells: calls/none\n"), HasSubstr(" in 2 runs); at most "),
                                HasSubstr("\nSmallest detectable change: ")));
}

TEST_F(Host, TheWallClockIsExplainedBySamples) {
  write("calls.toml", "workload.builtin = 'user-call'");
  const Judged ran = judged({"run", "calls.toml", "--explain"});
  ASSERT_TRUE(exited(ran, 0));
  const Cell& cell = ran.cell("calls/none");
  if (cell.judgement.explanation.empty()) {
    // As above, for an ordinary user.
    EXPECT_THAT(cell.warnings, testing::Contains(HasSubstr("not explained: cannot sample")));
    return;
  }
  EXPECT_TRUE(cell.profile.sampled);
  EXPECT_THAT(cell.judgement.explanation[0].function, HasSubstr(" [tracegate-workload]"));
}

TEST_F(Host, ProgressIsOnlyForATerminal) {
  write("read.toml", read_workload);
  variables = {"TERM=xterm"};
  EXPECT_THAT(on_terminal({"run", "read.toml"}), HasSubstr("[0/1] read under none on host"));
  EXPECT_EQ(tracegate({"run", "read.toml"}).errors, "");
}

TEST_F(Host, AWorkloadThatIsAsleepAtTheLimitIsAnError) {
  write("stuck.toml", "workload.command = ['sleep', 'inf']");
  const Judged ran = judged({"run", "stuck.toml", "--timeout", "3s"});
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("stuck/none"), Status::error, "--timeout"));
}

TEST_F(Host, CtrlCKeepsFinishedCellsSavesNothingAndLeavesNoProcess) {
  write("a.toml", read_workload);
  write("b.toml", "workload.command = ['sh', '-c', 'touch started; sleep inf']");
  Running running(launch({"run", "a.toml", "b.toml", "--save-baseline"}));
  for (const Deadline limit(std::chrono::minutes(2)); !fs::exists(folder / "started"); usleep(10'000)) {
    ASSERT_FALSE(limit.passed());
  }
  EXPECT_EQ(running.end_with(SIGINT).describe(), "was killed by SIGINT");
  EXPECT_TRUE(running.left_no_process());
  const Result result = result_from_json(read_file(folder / "reports/latest/result.json"), "result.json");
  EXPECT_EQ(result.verdict, Verdict::incomplete);
  EXPECT_TRUE(has_status(result.cells.at(0), Status::fresh));
  EXPECT_TRUE(has_status(result.cells.at(1), Status::error, "interrupted"));
  EXPECT_FALSE(fs::exists(folder / "baselines"));
}

}  // namespace
}  // namespace tracegate
