// Which probes share a guest, and what is believed of them afterwards.

#include "probe/batch.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace tracegate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

class Batches : public testing::Test {
 protected:
  static KernelFacts made_up_kernel() {
    Strings files(KernelFacts::files_needed("").size());
    for (int i = 0; i < 40; ++i) files[0] += fmt::format("ffffffff8100{:02x}00 T f{}\n", i, i);
    files[0] += "ffffffff81000000 T alias_of_f0\nffffffff82000000 t twice\nffffffff82000100 t twice\n";
    files[2] = "sched:sched_switch\n";
    return KernelFacts(files);
  }

  std::vector<ProbeBatch> batches_of(const Strings& lines) const {
    return ProbeBatch::form(load_probes({}, lines), facts);
  }
  // Whether `line` joins four probes of that form.
  bool joins(const std::string& form, const std::string& line) const {
    Strings lines{line};
    for (int i = 0; i < 4; ++i) lines.push_back(fmt::format(fmt::runtime(form), fmt::format("f{}", i)));
    const std::vector<ProbeBatch> batches = batches_of(lines);
    return batches.size() == 1 && batches[0].members().size() == 5;
  }

  // Four kprobes, of which each has 250 hits in both runs, at 800 instructions.
  void SetUp() override {
    batch = batches_of({"p:a f0", "p:a f1", "p:a f2", "p:a f3"}).at(0);
    Recording run{.overruns = {{"", 0}},
                  .files = {{"enabled_functions", "f0 (1) R\n\ttramp: 0x1\nf1 (1) R\nf2 (1) R\nf3 (1) R\n"}}};
    for (const ProbeBatch::Member& member : batch.members())
      run.events.push_back({"", member.definition.event(), 250});
    outcome = {.recordings = {run, run}, .costs = {1'800'000, 1'800'000}};
  }
  ProbeBatch::Reading reading() const { return batch.read(outcome, {1'000'000, 1'000'000}, facts); }

  const KernelFacts facts = made_up_kernel();
  ProbeBatch batch;
  TrialOutcome outcome;
};

TEST_F(Batches, HoldProbesWhoseHandlersRunTheSameCode) {
  EXPECT_TRUE(joins("p:a {}", "p f9"));
  EXPECT_TRUE(joins("p:a {} x=%di:u32 $comm", "p:group/b f9 y=%si:u32 $comm"));
  EXPECT_TRUE(joins("f:a {} $arg1", "f:a f9 $arg6"));
  EXPECT_TRUE(joins("r:a {} $retval", "p:a f9%return $retval"));
  for (const char* other : {"r:a f9", "f:a f9", "p:a f9 %di", "p:a f9+5", "p:a alias_of_f0", "p:a twice",
                            "p:a nowhere", "p:enable f9", "p:filter f9", "p:sched/sched_switch f9", "f9"}) {
    EXPECT_FALSE(joins("p:a {}", other)) << other;
  }
}

TEST_F(Batches, HoldNoProbeWhoseCostOrCalleesDependOnItsFunction) {
  for (const char* form :
       {"p:a {} +8(%di)", "p:a {} %di:string", "p:a {} file->f_mode", "p:a {} $stack0", "p:a {} @jiffies",
        "p:a {} $arg7", "p:a {} $arg*", "f:a {} $comm", "f:a {} $retval"}) {
    EXPECT_FALSE(joins(form, fmt::format(fmt::runtime(form), "f9"))) << form;
  }
}

TEST_F(Batches, HoldNoProbeWithAnExpectation) {
  std::vector<Probe> probes = load_probes({}, {"p f0", "p f1", "p f2", "p f3", "p f4", "p f5"});
  probes[0].expect.hits_per_op = 1;
  probes[1].expect.max_overhead.instructions = 900;
  const std::vector<ProbeBatch> batches = ProbeBatch::form(probes, facts);
  ASSERT_EQ(batches.size(), 1);
  EXPECT_EQ(batches[0].members().front().index, 2);
}

TEST_F(Batches, KeepTheUsersNameInEachDefinition) {
  const TrialRequest request = batches_of({"p:a f0", "p:1g/a f1", "p f2", "p:g/ f3"}).at(0).request();
  Strings definitions;
  for (const Step& step : request.steps) {
    if (step.file == "dynamic_events") definitions.push_back(step.text);
  }
  EXPECT_THAT(definitions, ElementsAre("p:a_member0 f0", "p:1g/a_member1 f1", "p f2", "p:g/ f3"));
}

TEST_F(Batches, GiveEachProbeItsOwnRecordsAndTheCommonPrice) {
  outcome.recordings[0].events[1].count = 7;
  const ProbeBatch::Reading read = reading();
  EXPECT_DOUBLE_EQ(read.price.value().value, 800);
  ASSERT_EQ(read.recordings.at(1).events.size(), 1);
  EXPECT_EQ(read.recordings.at(1).events[0].event, "kprobes/a");
  EXPECT_EQ(read.recordings.at(1).events[0].count, 7);
}

TEST_F(Batches, LeaveOutAProbeThatMissedAHitOrDidNotFireAgain) {
  outcome.recordings[0].files["kprobe_profile"] = "a_member1 250 1\n";
  outcome.recordings[1].events.pop_back();
  EXPECT_THAT(reading().recordings, ElementsAre(Key(0), Key(2)));
}

TEST_F(Batches, LeaveOutAProbeWhoseTasksHaveOtherNames) {
  batch = batches_of({"p:a f0 $comm", "p:a f1 $comm", "p:a f2 $comm", "p:a f3 $comm"}).at(0);
  std::vector<EventRecords>& events = outcome.recordings[0].events;
  for (EventRecords& records : events) records.fields["arg1"] = {.examined = 250, .values = {"stimulus"}};
  const Metric uniform = reading().price.value();
  events[3].fields["arg1"].values.emplace_back("sh");
  EXPECT_THAT(reading().recordings, IsEmpty()) << "a quarter of the hits had another price";
  events[3].count = 20;
  EXPECT_THAT(reading().recordings, ElementsAre(Key(0), Key(1), Key(2)));
  EXPECT_NEAR(reading().price.value().high, uniform.high + 1400.0 * 20 / 770, 0.01);
  events[3].fields["arg1"] = {.examined = 19, .values = {"stimulus"}};
  EXPECT_THAT(reading().recordings, ElementsAre(Key(0), Key(1), Key(2))) << "one of its names was not seen";
}

TEST_F(Batches, LeaveOutAProbeThatFiredOnlyInInterrupts) {
  outcome.recordings[0].events[1].in_interrupts = 250;
  outcome.recordings[0].events[2].in_interrupts = 249;
  EXPECT_THAT(reading().recordings, ElementsAre(Key(0), Key(2), Key(3)));
}

TEST_F(Batches, EndByDisablingEachProbe) {
  const Step last = batch.request().steps.back();
  EXPECT_EQ(last.file, "events/kprobes/a_member3/enable");
  EXPECT_EQ(last.text, "0");
}

TEST_F(Batches, TellNothingIfTheProbesMayHaveAffectedEachOther) {
  const TrialOutcome clean = outcome;
  const std::vector<std::function<void()>> troubles{
      [&] { outcome.recordings[0].overruns[""] = 1; },
      [&] { outcome.recordings[1].files["kprobe_profile"] = "a_member1 250 50\n"; },
      [&] { outcome.recordings[0].files["enabled_functions"] = "f0 (1) R\n"; },
      [&] { outcome.recordings[0].stimulus_failure = "exited with status 1"; },
      [&] { outcome.kernel_reports = {"WARNING: CPU: 0"}; }};
  for (const auto& trouble : troubles) {
    outcome = clean;
    ASSERT_EQ(reading().recordings.size(), 4);
    trouble();
    EXPECT_THAT(reading().recordings, IsEmpty());
  }
}

}  // namespace
}  // namespace tracegate
