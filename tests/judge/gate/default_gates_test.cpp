// What is gated without being asked for, and how noise and the circumstances of a run bear on it.

#include "judge/fixture.h"
#include "judge/gate/gates.h"
#include "judge/statistics/round_noise.h"
#include "model/kernel_report.h"

namespace tracegate {
namespace {

using made_up::figure;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class DefaultGates : public Judging {
 protected:
  void set_both(std::size_t cell, const std::string& name, const Metric& then, double value) {
    before.cells[cell].metrics[name] = now.cells[cell].metrics[name] = then;
    now.cells[cell].metrics[name].value = value;
  }
  void set_light_tracer(double control_cost, double then, double overhead) {
    before = made_up::result(made_up::guest("k"), control_cost, control_cost + then);
    now = made_up::result(made_up::guest("k"), control_cost, control_cost + overhead);
  }
};

TEST_F(DefaultGates, AnOverheadMayGrowByATenthOfItselfOrOneInstruction) {
  set_light_tracer(5000, 200, 219);
  EXPECT_EQ(judged(traced()), "pass");
  set_light_tracer(5000, 200, 221);
  EXPECT_EQ(judged(traced()), "fail: overhead grew by 21 instructions, 10.5%; tolerance 10%");
  set_light_tracer(500, 0, 0.9);
  EXPECT_EQ(judged(traced()), "pass");
  set_light_tracer(500, 0, 3);
  EXPECT_EQ(judged(traced()), "fail: overhead grew by 3 instructions from 0; tolerance 1 instruction");
}

TEST_F(DefaultGates, AHiddenOverheadIsJudgedByFunctionOrIsInconclusive) {
  set_light_tracer(5'000'000, 2232, 47'589);
  EXPECT_THAT(judged(traced()), StartsWith("fail: overhead grew by 45,357 instructions"));

  set_light_tracer(400'000, 28, 123);
  EXPECT_THAT(judged(traced()), StartsWith("inconclusive: overhead changed by between"));
  set_both(1, metric::tracer_cost, figure(500, "instructions/op"), 500);
  EXPECT_EQ(judged(traced()), "pass");
  EXPECT_EQ(traced().judgement.of(metric::overhead).change, 0);
  set_both(1, metric::tracer_cost, figure(500, "instructions/op"), 670);
  EXPECT_EQ(judged(traced()), "fail: tracer_cost grew by 170 instructions, 34%; tolerance 10%");
}

TEST_F(DefaultGates, AnOverheadThatSeemsUnchangedInTheNoiseIsStillJudgedByFunction) {
  set_light_tracer(400'000, 500, 500);
  EXPECT_THAT(judged(traced()), StartsWith("inconclusive: the workload's noise hides"));
  set_both(1, metric::tracer_cost, figure(450, "instructions/op"), 900);
  EXPECT_THAT(judged(traced()), StartsWith("fail: tracer_cost grew"));
}

TEST_F(DefaultGates, ABudgetIsNotHeldToAnOverheadThatTheNoiseHides) {
  for (const double overhead : {28, 450}) {
    set_light_tracer(400'000, overhead, overhead);
    traced().rules.max_overhead = {.instructions = 300};
    EXPECT_THAT(judged(traced()), testing::HasSubstr("too noisy to tell; budget 300 instructions"));
    EXPECT_EQ(traced().judgement.status, Status::inconclusive);
  }
  set_both(1, metric::tracer_cost, figure(450, "instructions/op"), 450);
  EXPECT_EQ(judged(traced()), "fail: overhead is 450 instructions, over the budget of 300 instructions");
}

TEST_F(DefaultGates, EventsMayNeitherFallNorGrowUnlessTheirNumberIsExpected) {
  for (const auto& [rate, verdict] :
       {std::pair{0.001, "fail: events_per_op fell"}, {1.2, "fail: events_per_op grew"}, {0.95, "pass"}}) {
    set_both(1, metric::events_per_op, figure(1, "events/op"), rate);
    traced().rules.events_per_op.reset();
    EXPECT_THAT(judged(traced()), StartsWith(verdict));
    EXPECT_EQ(has_regressed(traced(), metric::events_per_op), rate != 0.95);
    traced().rules.events_per_op = 1;
    EXPECT_EQ(judged(traced()), "pass");
  }
}

TEST_F(DefaultGates, OtherProcessesOfALiveMachineMayAddEvents) {
  use(made_up::host());
  set_both(1, metric::events_per_op, figure(1, "events/op"), 1.3);
  traced().rules.events_per_op.reset();
  EXPECT_THAT(judged(traced()), StartsWith("fail"));
  traced().setup["tracer.scope"] = before.cells[1].setup["tracer.scope"] = "system";
  EXPECT_EQ(judged(traced()), "pass");
}

TEST_F(DefaultGates, AddedLatencyIsHeldToAShareOfTheLatencyAndWhatTheOverheadMayAdd) {
  set_both(1, metric::latency_overhead, figure(1000, "virtual-ns"), 1300);
  EXPECT_EQ(judged(traced()),
            "fail: latency_overhead grew by 300 virtual-ns, 15% of latency_p50; tolerance 1%");
  traced().rules.gate.metrics = {{metric::overhead, 0.3}};
  EXPECT_EQ(judged(traced()), "pass");
  traced().metrics.erase(metric::latency_overhead);
  EXPECT_EQ(judged(traced()), "error: latency_overhead is gated, but is not reported");
}

TEST_F(DefaultGates, ARateWithoutADirectionMayMoveNeitherWay) {
  control().setup["workload.metrics.rate"] = before.cells[0].setup["workload.metrics.rate"] =
      "(\\d+) in ops/s";
  set_both(0, "rate", figure(2000, "ops/virtual-s"), 1100);
  EXPECT_THAT(judged(control()), StartsWith("fail: rate fell by 900"));
  set_both(0, "rate", figure(2000, "virtual-ns/op"), 1100);
  EXPECT_THAT(judged(control()), StartsWith("pass: rate fell by 900"));
}

TEST_F(DefaultGates, AToleranceForEventsPassesOverATracerThatHasNoRate) {
  traced().rules.gate.metrics = {{metric::events_per_op, 0.3}};
  EXPECT_EQ(judged(traced()), "pass");
}

TEST_F(DefaultGates, AFigureIsJudgedWithTheNoiseOfItsRounds) {
  Metric noisy = figure(1000, "instructions/op");
  noisy.noise = noise_of(std::vector<double>{980, 1020, 990, 1010, 1000});
  EXPECT_NEAR(noisy.noise.value_or(Noise()).error, 7.071, 0.001);
  set_both(0, metric::cost, noisy, 1030);
  EXPECT_THAT(judged(control()), StartsWith("inconclusive: cost changed by between"));
  set_both(0, metric::cost, noisy, 1100);
  EXPECT_THAT(judged(control()), StartsWith("fail: cost grew"));
}

TEST_F(DefaultGates, ABuiltinsOwnInstructionsAreNoRegressionButACommandsAre) {
  set_both(0, metric::user_cost, figure(20, "instructions/op"), 50);
  set(control(), metric::cost, 1030);
  set(control(), metric::latency_p50, 1030);
  EXPECT_EQ(judged(control()), "pass");
  set(control(), metric::cost, 1050);
  EXPECT_EQ(judged(control()), "fail: cost grew by 20 instructions, 2%; tolerance 1%");

  control().metrics.erase(metric::user_cost);
  now.kernels[0].environment.libc = "glibc 2.41";
  EXPECT_THAT(judged(control()), testing::AllOf(StartsWith("error"), HasSubstr("another build")));

  set_both(0, metric::user_cost, figure(20, "instructions/op"), 70);
  control().setup = before.cells[0].setup = {{"workload.command", "true"}};
  EXPECT_THAT(judged(control()), StartsWith("fail: cost grew by 50"));
}

TEST_F(DefaultGates, OnlyABootReportThatTheBaselineLacksFails) {
  control().boot_reports = {"WARNING: CPU: 1 PID: 7 at mm/slub.c:12 kfree+0x10/0x90"};
  std::vector<Baseline> baselines = made_up::baselines_of(before);
  judge(now, {baselines, "baselines", true}, false);
  EXPECT_THAT(control().judgement.reason, StartsWith("the kernel reported at boot"));
  baselines[0].cells[0].boot_reports = {"WARNING: CPU: 0 PID: 1 at mm/slub.c:15 kfree+0x18/0xa0"};
  judge(now, {baselines, "baselines", true}, false);
  EXPECT_EQ(control().judgement.status, Status::pass);
}

TEST_F(DefaultGates, ACrashThatTheOtherSideHasTooIsAnError) {
  made_up::set_unmeasured(traced(), Outcome::crashed, "the guest died");
  EXPECT_EQ(compare(before, now, "old", false).verdict, Verdict::fail);
  EXPECT_EQ(compare(now, now, "old", false).verdict, Verdict::incomplete);
}

TEST(KernelReports, AreFoundOnceEachWithTheirCallTraces) {
  const std::string warning = "WARNING: CPU: 0 PID: 9 at fs/open.c:7 do_open+0x1/0x9";
  const std::string log =
      "usb 1-1: WARNING: not one\n" + warning +
      "\nModules linked in: loop\nCall Trace:\n ? doubt+0x1\n sys_open+0x2\n </TASK>\nlater\n" + warning +
      "\nBUG: KASAN: slab-out-of-bounds in copy+0x1/0x2\n"
      "UBSAN: shift-out-of-bounds in lib/a.c:1:2\n"
      "WARNING: possible circular locking dependency detected\n";
  EXPECT_THAT(find_kernel_reports(log),
              ElementsAre(warning + "\nCall Trace:\n sys_open+0x2", StartsWith("BUG: KASAN"),
                          StartsWith("UBSAN"), StartsWith("WARNING: possible circular")));
}

TEST_F(DefaultGates, ANewReportFailsBehindManyKnownOnes) {
  std::string log;
  for (char driver = 'a'; driver <= 'z'; ++driver)
    log += std::string("WARNING: CPU: 0 PID: 1 at drivers/x.c:7 probe_") + driver + "+0x1/0x9\n";
  before.cells[0].boot_reports = find_kernel_reports(log);
  control().boot_reports = find_kernel_reports(log + "BUG: KASAN: use-after-free in late_init+0x1/0x2\n");
  judge(now, {made_up::baselines_of(before), "baselines", true}, false);
  EXPECT_EQ(control().judgement.status, Status::fail);
  EXPECT_THAT(control().judgement.reason, HasSubstr("use-after-free in late_init"));
}

}  // namespace
}  // namespace tracegate
