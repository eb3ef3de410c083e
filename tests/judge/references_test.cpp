// What a result is judged against, and the verdict that follows.

#include <gmock/gmock.h>

#include "judge/judge.h"
#include "support/results.h"

namespace tracegate {
namespace {

using made_up::add_scenario;
using made_up::at;
using made_up::guest;
using made_up::set_unmeasured;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Result judged(Result result, const Result& before, bool strict = false) {
  judge(result, {made_up::baselines_of(before), "baselines in b", !before.cells.empty()}, strict);
  return result;
}

TEST(Verdict, WithoutBaselinesNewCellsPassUnlessStrict) {
  EXPECT_EQ(judged(made_up::result(), {}).verdict, Verdict::pass);
  EXPECT_EQ(judged(made_up::result(), {}, true).verdict, Verdict::fail);
}

TEST(Verdict, AFailureOutranksAnError) {
  Result result = made_up::result();
  set_unmeasured(result.cells[1], Outcome::error, "no start");
  EXPECT_EQ(judged(result, made_up::result(), true).verdict, Verdict::incomplete);
  EXPECT_EQ(judged(result, made_up::result()).reason, "");
  set_unmeasured(result.cells[0], Outcome::crashed, "panic");
  EXPECT_EQ(judged(result, made_up::result()).verdict, Verdict::fail);
}

TEST(Verdict, IsIncompleteIfNoCellWasMeasured) {
  Result result = made_up::result();
  for (Cell& cell : result.cells) set_unmeasured(cell, Outcome::unsupported, "lacking");
  EXPECT_EQ(judged(result, {}).verdict, Verdict::incomplete);
  EXPECT_EQ(judged(result, {}).reason, "no cell was measured");
  EXPECT_EQ(judged(result, {}, true).verdict, Verdict::fail);
  EXPECT_EQ(judged({}, {}).verdict, Verdict::incomplete);
}

TEST(Verdict, IsIncompleteIfExpectedBaselinesDoNotApply) {
  KernelRun on_wall_clock = guest("k");
  on_wall_clock.clock = Clock::wall;
  for (const KernelRun& other : {guest("other"), on_wall_clock}) {
    const Result result = judged(made_up::result(), made_up::result(other));
    EXPECT_EQ(result.verdict, Verdict::incomplete);
    EXPECT_EQ(result.reason, "no baseline applies to these cells of k/instructions");
  }
}

TEST(Staleness, NamesWhatDiffersAndTheRemedy) {
  Result result = made_up::result();
  result.cells[1].setup["tracer.attach"] = "fexit/vfs_read";
  result = judged(result, made_up::result());
  EXPECT_EQ(result.cells[1].judgement.status, Status::error);
  EXPECT_EQ(result.cells[1].judgement.reason,
            "the baseline is stale: tracer.attach is 'fexit/vfs_read', was not set\n"
            "if that is intended, replace it with --save-baseline or `tracegate baseline accept`");
  EXPECT_EQ(result.cells[1].judgement.of("cost").baseline, std::nullopt);
  EXPECT_EQ(result.cells[0].judgement.status, Status::pass);
  EXPECT_EQ(result.verdict, Verdict::incomplete);
}

TEST(Staleness, FollowsTheMethodAndAGuestsMachine) {
  KernelRun kernel = guest("k");
  kernel.environment.method = 2;
  kernel.environment.accelerator = "kvm";
  kernel.environment.cpu_model = "host";
  kernel.environment.cpu_count = 2;
  EXPECT_THAT(judged(made_up::result(kernel), made_up::result()).cells[0].judgement.reason,
              HasSubstr("stale: the measuring method's version is 2, was 1; accelerator is kvm, was tcg; "
                        "CPU model is host, was max,-erms; CPU count is 2, was 1\n"));
}

TEST(Staleness, DoesNotHideABrokenBudget) {
  Result result = made_up::result();
  result.cells[1].setup.clear();
  result.cells[1].rules.max_overhead.instructions = 5;
  EXPECT_EQ(judged(result, made_up::result()).cells[1].judgement.status, Status::fail);
}

TEST(Staleness, ANewSettingThatIsUnsupportedIsNoRegression) {
  Result result = made_up::result();
  result.cells[1].setup["tracer.attach"] = "kprobe.multi/vfs_read";
  set_unmeasured(result.cells[1], Outcome::unsupported, "no fprobe");
  EXPECT_EQ(judged(result, made_up::result()).cells[1].judgement.status, Status::error);
}

TEST(Notes, ListWhatIsUnderTestOnce) {
  Result before = made_up::result();
  before.cells[1].contents = {{"mine.bpf.o", "1"}, {"prog", "1"}};
  KernelRun kernel = guest("k", "6.13");
  kernel.environment.command_line = "pti=on console=ttyS0";
  kernel.environment.image_hash = "f";
  kernel.environment.qemu = "8";
  kernel.environment.compiler = "clang 14";
  kernel.environment.libc = "musl";
  Result result = made_up::result(kernel);
  result.cells[1].contents = {{"mine.bpf.o", "2"}, {"prog", "1"}};
  result = judged(result, before);
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_THAT(result.notes,
              ElementsAre("k: release is 6.13, was 6.12.122+deb12-amd64",
                          "k: command line adds pti=on and drops nokaslr", "k: kernel image differs",
                          "k: QEMU is 8, was 7.2.15", "k: compiler is clang 14, was gcc 12.2.0",
                          "k: libc is musl, was glibc 2.36", "k: contents of mine.bpf.o differ"));
}

TEST(Notes, AHostsOtherCpuIsNotStale) {
  KernelRun kernel = made_up::host();
  kernel.environment.cpu_model = "Xeon";
  const Result result = judged(made_up::result(kernel), made_up::result(made_up::host()));
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_THAT(result.notes, ElementsAre("host: CPU model is Xeon, was AMD EPYC 7763"));
}

TEST(Notes, SayNothingOfAKernelThatDidNotBoot) {
  Result result = made_up::result();
  result.kernels[0].environment = {};
  for (Cell& cell : result.cells) set_unmeasured(cell, Outcome::error, "no boot");
  EXPECT_THAT(judged(result, made_up::result()).notes, IsEmpty());
}

TEST(Notes, SummariseWhatWasNotRun) {
  Result before;
  for (const char* scenario : {"fork", "open", "pipe", "read"}) {
    add_scenario(before, guest("k"), scenario, 1000, {{"ebpf", 2000}, {"graph", 3000}});
  }
  Result result = made_up::result();
  add_scenario(result, guest("k"), "open", 1000, {});
  EXPECT_THAT(
      judged(result, before).notes,
      ElementsAre("k: in the baseline but not run: scenarios fork, pipe; tracer graph; cell open/ebpf"));
}

class Against : public testing::Test {
 protected:
  Against() {
    result.kernels[0].is_reference = true;
    add_scenario(result, guest("new"), "read", 1000, {{"ebpf", 2000}});
  }
  Verdict verdict(bool strict = false) {
    judge_against_reference(result, strict);
    return result.verdict;
  }
  Cell& reference() { return at(result, "old/read/ebpf"); }
  Cell& tested() { return at(result, "new/read/ebpf"); }

  Result result = made_up::result(guest("old"));
};

TEST_F(Against, TheReferenceIsTheBaselineAndIsNotJudged) {
  reference().rules.max_overhead.instructions = 1;
  EXPECT_EQ(verdict(true), Verdict::pass);
  EXPECT_EQ(reference().judgement.reason, "reference");
  EXPECT_EQ(result.judged_against, "the reference kernel old");
  tested().metrics["overhead"].value = 1100;
  EXPECT_EQ(verdict(), Verdict::fail);
  EXPECT_EQ(tested().judgement.reason, "overhead grew by 100 instructions, 10%; tolerance 1% of cost");
}

TEST_F(Against, ABadReferenceCellIsAnErrorOnBothSides) {
  reference().events.lost = 1;
  EXPECT_EQ(verdict(), Verdict::incomplete);
  EXPECT_EQ(reference().judgement.status, Status::error);
  EXPECT_EQ(tested().judgement.reason, "cannot be judged: this cell is in error on the reference kernel");
  set_unmeasured(reference(), Outcome::crashed, "panic");
  EXPECT_EQ(verdict(true), Verdict::incomplete);
  EXPECT_EQ(reference().judgement.status, Status::error);
  EXPECT_EQ(tested().judgement.status, Status::error);
  tested().events.seen = 0;
  EXPECT_EQ(verdict(), Verdict::fail);
}

TEST_F(Against, WhatTheReferenceLacksNeverFails) {
  set_unmeasured(reference(), Outcome::unsupported, "no BTF");
  EXPECT_EQ(verdict(), Verdict::pass);
  EXPECT_EQ(tested().judgement.status, Status::fresh);
  tested().rules.max_overhead.instructions = 5000;
  EXPECT_EQ(verdict(true), Verdict::pass);
}

TEST_F(Against, WhatOnlyTheTestedKernelLacksFails) {
  set_unmeasured(tested(), Outcome::unsupported, "no BTF");
  EXPECT_EQ(verdict(), Verdict::fail);
}

TEST_F(Against, CompareLeavesTheReferenceOut) {
  reference().metrics["overhead"].value = 1;
  const Result compared = compare(result, result, "old.json", true);
  EXPECT_EQ(compared.verdict, Verdict::pass);
  EXPECT_EQ(compared.cells.size(), 2);
}

TEST(Compare, LoneKernelsMayHaveDifferentLabelsAndTheNewRulesApply) {
  Result now = made_up::result(guest("b"), 1000, 2100);
  const Result compared = compare(made_up::result(guest("a")), now, "old.json", false);
  EXPECT_EQ(compared.verdict, Verdict::fail);
  EXPECT_EQ(compared.judged_against, "old.json");
  now.cells[1].rules.gate.tolerance = 0.05;
  EXPECT_EQ(compare(made_up::result(guest("a")), now, "old.json", false).verdict, Verdict::pass);
}

TEST(Compare, SeveralKernelsMatchByLabel) {
  Result old = made_up::result(guest("a"), 10, 20);
  add_scenario(old, guest("b"), "read", 1000, {{"ebpf", 2000}});
  const Result compared = compare(old, made_up::result(guest("b")), "old.json", true);
  EXPECT_EQ(compared.verdict, Verdict::pass);
  EXPECT_THAT(compared.notes, ElementsAre("a: in old.json but not run"));
  EXPECT_EQ(compare(old, made_up::result(guest("c")), "old.json", false).verdict, Verdict::incomplete);
}

TEST(Compare, DifferentClocksNeverPassThoughAnotherKernelMatches) {
  Result old = made_up::result();
  Result now = old;
  add_scenario(old, guest("host"), "read", 1000, {});
  add_scenario(now, made_up::host(), "read", 1000, {});
  const Result compared = compare(old, now, "old.json", false);
  EXPECT_EQ(compared.verdict, Verdict::incomplete);
  EXPECT_EQ(compared.reason, "host: the clock is wall, but instructions in old.json");
}

TEST(Compare, AnOldCellWithABadCountIsNoBaseline) {
  Result old = made_up::result(guest("k"), 1000, 1100);
  old.cells[1].events.lost = 5000;
  const Result compared = compare(old, made_up::result(), "old.json", false);
  EXPECT_EQ(compared.cells[1].judgement.reason, "cannot be judged: this cell is in error in old.json");
  EXPECT_EQ(compared.verdict, Verdict::incomplete);
}

}  // namespace
}  // namespace tracegate
