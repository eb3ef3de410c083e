// Counts of the CPU's events, and the estimates from them, in real guests.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Cycles : public GuestTest {
 protected:
  void use_program(const char* name) const {
    fs::copy_file(fs::path(PROGRAMS_DIR) / name, folder / "dear", fs::copy_options::overwrite_existing);
    scenario("dear", "command = ['./dear'], operations = 10000");
  }

  static double count_in(const Cell& cell, const std::string& event, const std::string& function) {
    const auto& functions = cell.cpu_events.value().functions;
    return functions.contains(event) ? value_in(functions.at(event), function) : 0;
  }
};

TEST_F(Cycles, EveryCellHasExactCountsByFunction) {
  use_program("dear_locked");
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  const Cell& cell = ran.cell("dear/none");
  EXPECT_EQ(count_in(cell, "locked_operations", "count_one [dear]"), 1);
  EXPECT_EQ(count_in(cell, "load_fences", "mixed_work [dear]"), 1);
  EXPECT_EQ(count_in(cell, "memory_fences", "mixed_work [dear]"), 2);
  EXPECT_EQ(count_in(cell, "timer_reads", "mixed_work [dear]"), 1);
  EXPECT_EQ(count_in(cell, "divisions", "mixed_work [dear]"), 1);
  // Some QEMUs take one more round to find that nothing is left.
  EXPECT_THAT(count_in(cell, "string_bytes", "mixed_work [dear]"), testing::AnyOf(200, 208));
  EXPECT_EQ(count_in(cell, "user_returns", "descend [dear]"), 40);
  EXPECT_NEAR(count_in(cell, "mispredicted_returns", "descend [dear]"), 40 - 32, 0.05);
  EXPECT_EQ(count_in(cell, "mispredicted_returns", "count_one [dear]"), 0);
  EXPECT_EQ(count_in(cell, "locked_operations", "fault_and_swap [dear]"), 0.01);
  // The program's start has some faults too.
  EXPECT_THAT(count_in(cell, "traps", "asm_exc_page_fault"),
              testing::AllOf(testing::Ge(0.01), testing::Lt(0.02)));
  EXPECT_EQ(run({"--explain"}).cell("dear/none").cpu_events.value().cost.counts,
            cell.cpu_events->cost.counts);
}

TEST_F(Cycles, ALockPrefixFailsWithItsFunctionAndOnAnyProfile) {
  use_program("dear_plain");
  ASSERT_TRUE(exited(run({"--save-baseline", "--out", "old"}), 0));
  EXPECT_TRUE(exited(run({"--machine", "amd-zen3", "--strict"}), 0));
  use_program("dear_locked");
  const Judged ran = run({"--out", "new"});
  EXPECT_TRUE(has_status(ran.cell("dear/none"), Status::fail, "+1 locked operation in count_one [dear]"));
  EXPECT_NEAR(ran.cell("dear/none").judgement.of(metric::cost).change.value(), 0, 0.002);
  const Judged compared = judged({"compare", "new", "old", "--machine", "amd-zen3"});
  EXPECT_TRUE(
      has_status(compared.cell("dear/none"), Status::pass, "-1 locked operation in count_one [dear]"));
}

TEST_F(Cycles, AKernelsAtomicsCountAlthoughItHasOneCpu) {
  scenario("open", "builtin = 'open'");
  EXPECT_GE(count_in(run().cell("open/none"), "locked_operations", "_raw_spin_lock"), 2);
}

TEST_F(Cycles, ATrapMakesAUprobeDearAndTheRateGivesAShareOfACpu) {
  scenario("call", "builtin = 'user-call'", {"type = 'ebpf', attach = 'uprobe/tracegate_user_call'"});
  scenario("getppid", "builtin = 'getppid'", {"type = 'ebpf', attach = 'fentry/__x64_sys_getppid'"});
  const Judged ran = run({"--rate", "200000/s"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_NEAR(value_in(ran.cell("getppid/none").cpu_events.value().cost.counts, "system_calls"), 1, 0.001);
  EXPECT_NEAR(value_in(ran.cell("getppid/ebpf").cpu_events.value().overhead.value().counts, "traps"), 0,
              0.001);
  EXPECT_NEAR(value_in(ran.cell("call/ebpf").cpu_events.value().overhead.value().counts, "traps"), 1, 0.001);
  const auto ratio = [&](const char* name) {
    return ran.figure("call/ebpf", name) / ran.figure("getppid/ebpf", name);
  };
  EXPECT_GT(ratio(metric::cycles_overhead), 1.5 * ratio(metric::overhead));
  EXPECT_NEAR(ran.cell("call/ebpf").cpu_share.value(),
              ran.figure("call/ebpf", metric::cycles_overhead) * 200'000 / 2.5e9, 1e-6);
  EXPECT_THAT(
      tracegate({"report", "reports/latest"}).output,
      testing::AllOf(HasSubstr("at 200,000 operations a second"), HasSubstr("spectre_v2: Retpolines")));
}

TEST_F(Cycles, AProfileThatChoosesTheCpuTurnsItsMitigationsOn) {
  scenario("getppid", "builtin = 'getppid'");
  const Judged usual = run();
  EXPECT_THAT(usual.result.kernels.at(0).environment.mitigations, Not(Contains("meltdown: PTI")));
  const Judged intel = run({"--machine", "intel-skylake-mitigated"});
  EXPECT_THAT(intel.result.kernels.at(0).environment.mitigations, Contains("meltdown: PTI"));
  EXPECT_NEAR(value_in(intel.cell("getppid/none").cpu_events.value().cost.counts, "address_space_switches"),
              2, 0.01);
  const Judged amd = run({"--machine", "amd-zen3-mitigated"});
  EXPECT_THAT(amd.result.kernels.at(0).environment.mitigations, Contains("spec_rstack_overflow: Safe RET"));
  const EventRates& events = amd.cell("getppid/none").cpu_events.value().cost.counts;
  EXPECT_GT(value_in(events, "mispredicted_returns"), 0.9 * value_in(events, "kernel_returns"));
}

TEST_F(Cycles, WithoutThePluginThereIsNoEstimateAndNoPassOnOne) {
  scenario("getppid", "builtin = 'getppid'");
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0));
  use_qemu_without_plugins();
  const Judged ran = run();
  const Cell& cell = ran.cell("getppid/none");
  EXPECT_FALSE(cell.metrics.contains(metric::cycles));
  EXPECT_THAT(cell.warnings, Contains(HasSubstr("there is no estimate of cycles, since QEMU cannot load")));
  EXPECT_TRUE(has_status(cell, Status::inconclusive, "cycles cannot be judged"));
}

}  // namespace
}  // namespace tracegate
