// --shard and merge, on the host's kernel, and --slurm against stand-ins for Slurm's programs.

#include <fmt/format.h>

#include "model/documents.h"
#include "support/command.h"

namespace tracegate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Shards : public CommandTest {
 protected:
  void SetUp() override {
    for (const char* name : {"a", "b", "c"})
      write(fmt::format("scenarios/{}.toml", name), workload("getppid"));
  }

  // No change of speed reaches this tolerance.
  static std::string workload(const char* builtin) {
    return fmt::format("workload.builtin = '{}'\ngate.tolerance = '200%'\n", builtin);
  }

  Ran run(const std::string& options) const { return tracegate(split("run --time-budget 0 " + options)); }

  void run_shards(unsigned count, const std::string& options = "") const {
    for (unsigned index = 1; index <= count; ++index) {
      const Ran ran = run(fmt::format("--shard {0}/{1} --out {0}of{1} {2}", index, count, options));
      ASSERT_LE(ran.status, 1) << ran.errors;
    }
  }

  static Strings paths_in(const Result& result) {
    Strings paths;
    for (const Cell& cell : result.cells) paths.push_back(cell.path());
    return paths;
  }
};

TEST_F(Shards, MergeInAnyOrderIntoOneVerdictWithNoBaselinesAtHand) {
  // A figure of our choosing, since a busy machine can make any verdict on time inconclusive.
  write("scenarios/c.toml", R"toml(
    workload = {command = ['cat', 'figure'], metrics.misses = {regex = '(\d+)', unit = 'misses'}}
    gate = {tolerance = '200%', metrics.misses = '10%'})toml");
  write("scenarios/figure", "100\n");
  ASSERT_TRUE(exited(run("--kernel x=host --kernel y=host --save-baseline"), 0));
  write("scenarios/figure", "10000\n");
  fs::rename(folder / "scenarios/a.toml", folder / "scenarios/d.toml");
  run_shards(4, "--kernel x=host --kernel y=host");
  fs::remove_all(folder / "baselines");

  const Judged merged = judged({"merge", "3of4", "1of4/result.json", "4of4", "2of4"});
  EXPECT_TRUE(exited(merged, 1));
  EXPECT_THAT(paths_in(merged.result),
              ElementsAre("x/b/none", "x/c/none", "x/d/none", "y/b/none", "y/c/none", "y/d/none"));
  EXPECT_TRUE(has_status(merged.cell("y/c/none"), Status::fail, "misses grew"));
  EXPECT_TRUE(has_status(merged.cell("y/d/none"), Status::fresh));
  EXPECT_THAT(merged.result.notes, testing::IsSupersetOf({"x: in the baseline but not run: scenario a",
                                                          "y: in the baseline but not run: scenario a"}));
  EXPECT_FALSE(merged.result.shard);
  EXPECT_THAT(merged.result.command, testing::Not(testing::Contains("--shard")));
  EXPECT_EQ(read_file(folder / "reports/latest/result.json"), merged.output);
  EXPECT_THAT(tracegate({"report", "4of4"}).output, HasSubstr("this is shard 4/4"));
}

TEST_F(Shards, KeepAScenarioWithItsReference) {
  run_shards(2, "--against host");
  EXPECT_THAT(paths_in(judged({"merge", "1of2", "2of2"}).result),
              ElementsAre("host/a/none", "host/b/none", "host/c/none", "host-against/a/none",
                          "host-against/b/none", "host-against/c/none"));
}

TEST_F(Shards, AMergedRunThatJudgedNothingDoesNotPass) {
  create_folder(folder / "empty");
  run_shards(2, "--baseline empty");
  EXPECT_EQ(judged({"merge", "1of2", "2of2"}).result.verdict, Verdict::incomplete);
}

TEST_F(Shards, MissingRepeatedOrMismatchedOnesAreRefused) {
  run_shards(2);
  run_shards(3);
  ASSERT_TRUE(exited(run("--out whole"), 0));
  ASSERT_TRUE(exited(run("--shard 2/2 --out strict --strict"), 1));
  Result elsewhere = result_from_json(read_file(folder / "2of2/result.json"), "a shard");
  elsewhere.kernels[0].environment.release = "6.99.1";
  write("elsewhere.json", result_to_json(elsewhere));
  Result unmitigated = result_from_json(read_file(folder / "2of2/result.json"), "a shard");
  unmitigated.kernels[0].environment.command_line += " mitigations=off";
  write("unmitigated.json", result_to_json(unmitigated));
  Result partial = result_from_json(read_file(folder / "1of2/result.json"), "a shard");
  partial.cells.pop_back();
  write("partial.json", result_to_json(partial));
  write("scenarios/a.toml", workload("read"));
  ASSERT_TRUE(exited(run("--shard 2/2 --out edited"), 0));

  for (const auto& [files, words] : {std::pair{"1of3 3of3", "a shard is missing: 2/3"},
                                     {"2of3", "2 shards are missing: 1/3, 3/3"},
                                     {"1of2 2of2 1of2", "shard 1/2 is given twice"},
                                     {"1of2 2of3", "they are shards 1/2 and 2/3"},
                                     {"1of2 edited", "not of one run"},
                                     {"1of2 strict", "not of one run"},
                                     {"1of2 elsewhere.json", "and '6.99.1'"},
                                     {"1of2 unmitigated.json", "the command line is"},
                                     {"partial.json 2of2", "does not hold the cells"},
                                     {"whole", "is no shard"}}) {
    EXPECT_TRUE(exited(tracegate(split(std::string("merge ") + files)), 2, words)) << files;
  }
  EXPECT_FALSE(fs::exists(folder / "reports"));
}

TEST_F(Shards, BadNumbersAreRefused) {
  for (const char* shard : {"0/2", "3/2", "2", "1/", "a/b", "1/2/3"})
    EXPECT_TRUE(exited(run(std::string("--shard ") + shard), 2, "shards count from 1")) << shard;
  EXPECT_TRUE(exited(run("--shard 1/4"), 2, "at most 3"));
}

// tests/slow/slurm_test.sh has the real one.
class MockSlurm : public Shards {
 protected:
  void SetUp() override {
    Shards::SetUp();
    write_program("bin/sbatch", R"(#!/bin/bash
for word; do case $word in --array=*) tasks=${word#*=} ;; --wrap=*) script=${word#*=} ;; esac; done
echo "$tasks" >> submitted
for task in ${tasks//,/ }; do
  [ -e "dead-$task" ] || rm "lose-$task" 2> /dev/null || SLURM_ARRAY_TASK_ID=$task sh -c "$script" >&2
done
echo 42
)");
    write_program("bin/squeue", "#!/bin/sh\n[ ! -e queued ] || echo job 42_1\n");
    write_program("bin/scancel", "#!/bin/sh\necho \"$@\" > cancelled\n");
    variables.push_back(fmt::format("PATH={}/bin:/usr/bin:/bin", folder.native()));
  }
};

TEST_F(MockSlurm, ALostShardIsSubmittedAgain) {
  write("lose-2", "");
  const Judged ran = judged({"run", "--slurm", "--time-budget", "0", "--out=my reports"});
  EXPECT_TRUE(exited(ran, 0, "1 lost shard"));
  EXPECT_EQ(ran.result.cells.size(), 3);
  EXPECT_EQ(read_file(folder / "submitted"), "1,2,3\n2\n");
}

TEST_F(MockSlurm, AShardThatNeverReportsIsNoPass) {
  write("dead-1", "");
  EXPECT_TRUE(exited(run("--slurm --shards 2"), 3, "1 of 2 shards gave no result in 3 attempts"));
  EXPECT_FALSE(fs::exists(folder / "reports/latest/result.json"));
}

TEST_F(MockSlurm, BadInputIsRefusedBeforeAnythingIsSubmitted) {
  EXPECT_TRUE(exited(run("--slurm --timeout soon"), 2, "is not a time limit"));
  EXPECT_TRUE(exited(run("--slurm --slurm-hold-limit soon"), 2, "is not a time limit"));
  EXPECT_FALSE(fs::exists(folder / "submitted"));
}

TEST_F(MockSlurm, AHeldShardIsCancelledAtTheLimitOnceTheOthersHaveEnded) {
  write("dead-2", "");
  write_program("bin/squeue", R"(#!/bin/sh
echo job 42_2 launch failed requeued held
[ -e asked ] || echo job 42_3 None
echo once >> asked
)");
  const Judged ran = judged({"run", "--slurm", "--slurm-hold-limit", "0", "--time-budget", "0"});
  EXPECT_TRUE(exited(ran, 3, "cancelling it"));
  EXPECT_EQ(read_file(folder / "asked"), "once\nonce\n");
  EXPECT_EQ(read_file(folder / "cancelled"), "42\n");
  EXPECT_EQ(read_file(folder / "submitted"), "1,2,3\n");
  EXPECT_EQ(ran.result.verdict, Verdict::incomplete);
  EXPECT_TRUE(has_status(ran.result.cells.at(0), Status::fresh));
  EXPECT_TRUE(has_status(ran.result.cells.at(1), Status::error, "job 42 (launch failed requeued held)"));
}

TEST_F(MockSlurm, AJobThatIsReleasedInTimeIsWaitedFor) {
  write_program("bin/squeue", "#!/bin/sh\n[ -e asked ] || echo 'job 42_[1-3] JobHeldAdmin'\ntouch asked\n");
  EXPECT_TRUE(exited(run("--slurm"), 0, "Slurm holds job 42 (JobHeldAdmin)"));
  EXPECT_FALSE(fs::exists(folder / "cancelled"));
}

TEST_F(MockSlurm, TheWholeRunsBaselinesAreSaved) {
  EXPECT_TRUE(exited(run("--slurm --save-baseline"), 0, "saved 3 cells"));
}

TEST_F(MockSlurm, CtrlCCancelsTheJobAndKeepsFinishedShards) {
  write("queued", "");
  write("dead-2", "");
  Running running(launch({"run", "--slurm", "--time-budget", "0"}));
  ASSERT_TRUE(running.await_output("waiting for Slurm job 42"));
  EXPECT_EQ(running.end_with(SIGINT).shell_code(), 128 + SIGINT);
  EXPECT_EQ(read_file(folder / "cancelled"), "42\n");
  const Result result = result_from_json(read_file(folder / "reports/latest/result.json"), "the result");
  std::vector<Status> statuses;
  statuses.reserve(result.cells.size());
  for (const Cell& cell : result.cells) statuses.push_back(cell.judgement.status);
  EXPECT_THAT(statuses, ElementsAre(Status::fresh, Status::error, Status::fresh));
  EXPECT_EQ(result.verdict, Verdict::incomplete);
}

}  // namespace
}  // namespace tracegate
