// Verdicts on the wall clock, end to end. tracegate runs in a guest whose time is its instruction count, so
// no load on the real machine can change them.

#include <nlohmann/json.hpp>

#include "guest/fixture.h"
#include "model/documents.h"

namespace tracegate {
namespace {

class SteadyMachine : public GuestTest {
 protected:
  void SetUp() override { write("calls.toml", "workload.builtin = 'getppid'\ngate.tolerance = '40%'\n"); }

  // In the script, `tracegate` gives its command the scenario and the least time.
  Ran inside(const std::string& script) const {
    const Strings options{"--kernel",  new_kernel, "--clock", "instructions",
                          "--timeout", "10m",      "--carry", "."};
    return exec(with_tracegate(options, {"agent", "workload"}),
                fmt::format("tracegate() {{ {} \"$@\" calls.toml --time-budget 0 --format json; }}\n{}",
                            shell_words({tracegate_program}), script));
  }
};

TEST_F(SteadyMachine, PlantedWorkFailsItsCellByAsMuchAsWasPlanted) {
  const Ran ran =
      inside("tracegate run --save-baseline > /dev/null && tracegate run --plant calls/none=100%");
  ASSERT_TRUE(exited(ran, 1));
  const Judged inner{ran, result_from_json(ran.output, "the inner run")};
  const Cell& cell = inner.cell("calls/none");
  EXPECT_TRUE(has_status(cell, Status::fail, "cost grew"));
  EXPECT_NEAR(cell.judgement.of(metric::cost).change.value_or(0), 1, 0.02);
}

TEST_F(SteadyMachine, WorkThatMovesIntoAKworkerIsStillCost) {
  bring("deferring");
  write("calls.toml", "workload.command = ['./deferring']\ngate.metrics.kernel_thread_cost = '5%'\n");
  const Ran ran = inside("tracegate run --save-baseline > /dev/null && touch defer && tracegate run");
  ASSERT_TRUE(exited(ran, 1));
  const Judged inner{ran, result_from_json(ran.output, "the inner run")};
  const Cell& cell = inner.cell("calls/none");
  EXPECT_TRUE(has_status(cell, Status::fail, "kernel_thread_cost grew"));
  EXPECT_GT(cell.judgement.of(metric::kernel_thread_cost).change.value_or(0), 0.15);
  EXPECT_NEAR(cell.judgement.of(metric::cost).change.value_or(1), 0, 0.03);
}

TEST_F(SteadyMachine, AKernelsReportMayBeSomeoneElsesAndMarkersDoNotStay) {
  write_program("noisy", R"(#!/bin/sh
echo mark > /sys/kernel/tracing/trace_marker
echo 'BUG: KASAN: slab-use-after-free in do_open+0x1/0x9' > /dev/kmsg
)");
  write("calls.toml", "workload.command = ['./noisy']\n");
  const Ran ran = inside("tracegate run && ! grep mark_write /sys/kernel/tracing/trace >&2");
  ASSERT_TRUE(exited(ran, 0));
  const Judged inner{ran, result_from_json(ran.output, "the inner run")};
  EXPECT_TRUE(has_status(inner.cell("calls/none"), Status::inconclusive, "slab-use-after-free in do_open"));
}

TEST_F(SteadyMachine, SelfcheckRaisesNoAlarmAndFindsWhatIsPastTheTolerance) {
  const Ran ran = inside("tracegate selfcheck --runs 2");
  ASSERT_TRUE(exited(ran, 0));
  const auto found = nlohmann::json::parse(ran.output);
  EXPECT_EQ(found.at("false_alarms"), 0) << found;
  EXPECT_EQ(found.at("unchanged").at("pass"), 2) << found;
  EXPECT_EQ(found.at("smallest_detected"), 0.5) << found;
}

}  // namespace
}  // namespace tracegate
