// arm64 guests, on an x86-64 machine.

#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;

constexpr const char* arm64_kernel = "debian:6.12-arm64";

class Arm64 : public ValidateTest {
 protected:
  using enum ProbeStatus;

  Judged run_there(Strings arguments) const {
    arguments.insert(arguments.begin(), {"run", "--kernel", arm64_kernel, "--no-baseline"});
    return judged(arguments);
  }
};

TEST_F(Arm64, TheFourTracersCountEachReadAndAreExplained) {
  const Judged ran = run_there({SOURCE_DIR "/scenarios/read.toml", "--explain"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.result.kernels.at(0).environment.architecture, "aarch64");
  EXPECT_EQ(ran.result.machine.value().name, "arm-neoverse-n1");
  for (const std::string& tracer : four_tracers) {
    EXPECT_TRUE(saw_exactly(ran.cell("read/" + tracer), 1));
    EXPECT_GT(ran.figure("read/" + tracer, metric::cycles_overhead), 20) << tracer;
  }
  const Cell& control = ran.cell("read/none");
  EXPECT_THAT(control.profile.stacks,
              Contains(Key(HasSubstr(";__arm64_sys_read;ksys_read;vfs_read;read_zero"))));
  EXPECT_NEAR(control.cpu_events.value().cost.counts.at("system_calls"), 1, 0.01);
  // Each probe of an entry and its return is at least two traps there.
  EXPECT_GE(ran.cell("read/kprobe-hist").cpu_events.value().cost.counts.at("traps"), 2);
  EXPECT_GT(ran.figure("read/kprobe-hist", metric::function_latency_inflation), 1);
}

TEST_F(Arm64, ProbesAreJudgedByItsRegistersAndNames) {
  bring("sys_wrap.bpf.o");
  const Validated run = validate_lines(
      {"p:right vfs_read count=%x2:u64", "p:old vfs_read count=%dx:u64", "p:named __x64_sys_openat",
       "p:wrapped __arm64_sys_openat path=+0(%x1):ustring", "p:inside vfs_read+5"},
      {"sys_wrap.bpf.o"}, {arm64_kernel});
  const auto named = [&](std::string_view part) {
    return *std::ranges::find_if(run.validation.probes,
                                 [&](const ProbeReport& one) { return contains(one.name, part); });
  };
  EXPECT_TRUE(is(named("right"), ok));
  EXPECT_TRUE(is(named("old"), rejected, {"%dx is a register of x86-64", "write %x2, or $arg3"}));
  EXPECT_TRUE(is(named("named"), rejected, {"its name on x86-64", "__arm64_sys_openat"}));
  EXPECT_TRUE(is(named("wrapped"), suspect, {"+0(+8(%x0)):ustring"}));
  EXPECT_TRUE(is(named("inside"), rejected, {"a multiple of 4 bytes"}));
  EXPECT_THAT(words_of(named("sys_wrap")), HasSubstr("-D__TARGET_ARCH_arm64"));
}

TEST_F(Arm64, AProgramForX86IsRefusedBeforeAnyBoot) {
  bring("naps");
  // This command line has no snapshot, so a boot would say so.
  for (const char* const command : {"'./naps'", "'sh', '-c', './naps'"}) {
    scenario("mine", fmt::format("command = [{}]", command));
    const Ran ran = tracegate({"run", "--kernel", arm64_kernel, "--append", "never=booted", "."});
    EXPECT_TRUE(exited(ran, 2, "naps is a program for x86-64, and cannot run on a kernel for arm64"));
    EXPECT_THAT(ran.errors, testing::Not(HasSubstr("booting")));
  }
}

TEST_F(Arm64, EveryBuiltInIsMeasured) {
  const Judged ran = run_there({SOURCE_DIR "/scenarios/kernel"});
  ASSERT_TRUE(exited(ran, 0));
  for (const Cell& cell : ran.result.cells) {
    EXPECT_TRUE(has_status(cell, Status::fresh));
    EXPECT_TRUE(cell.memory && cell.cpu_events) << cell.path();
  }
}

TEST_F(Arm64, ThreadsShareTheirLocksByName) {
  scenario("open", "builtin = 'open', threads = 2, cpus = 2");
  const Judged ran = run_there({"."});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_THAT(describe(ran.cell("open/none").shared_lines.at(0).name),
              HasSubstr("slab cache files_cache (file_lock"));
}

TEST_F(Arm64, OutsideToolsAndAShellComeFromDebian) {
  scenario(
      "read", "builtin = 'read'",
      {"type = 'strace', syscalls = ['read'], events_per_op = 1",
       "type = 'bpftrace', script = 'kprobe:vfs_read /pid == {pid}/ { @ = count(); }', events_per_op = 1"});
  const Judged ran = run_there({"."});
  ASSERT_TRUE(exited(ran, 0));
  for (const char* const cell : {"read/strace", "read/bpftrace"}) EXPECT_TRUE(saw_exactly(ran.cell(cell), 1));
  EXPECT_EQ(exec({"--kernel", arm64_kernel}, "uname -m | awk '{ print $1 }'").output, "aarch64\n");
}

TEST_F(Arm64, AToolThatDebianLacksIsUnsupported) {
  scenario("read", "builtin = 'read'",
           {"name = 'mine', type = 'command', command = ['no-such-tool'], package = 'no-such-package'"});
  EXPECT_TRUE(has_status(run_there({"."}).cell("read/mine"), Status::unsupported,
                         "Debian has no no-such-tool for arm64"));
}

TEST_F(Arm64, OlderKernelsLackFentry) {
  const std::string older = "--kernel=debian:6.1-arm64";
  const std::string reason = "no fentry or fexit (CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS)";
  bring("steady.bpf.o");
  scenario("read", "builtin = 'read'",
           {"name = 'ours', type = 'ebpf', attach = 'fentry/vfs_read'",
            "name = 'theirs', type = 'ebpf', object = 'steady.bpf.o'"});
  const Judged ran = judged({"run", older, "read.toml"});
  for (const char* const cell : {"read/ours", "read/theirs"})
    EXPECT_TRUE(has_status(ran.cell(cell), Status::unsupported, reason));
  EXPECT_THAT(tracegate({"doctor", older}).output, HasSubstr("DIRECT_CALLS"));
  EXPECT_THAT(tracegate({"validate", older, "steady.bpf.o"}).output, HasSubstr(reason));
}

TEST_F(Arm64, OneRunMixesArchitecturesEachAtItsOwnPrices) {
  scenario("true", "command = ['true']");
  const Judged ran = run_there({"--kernel", new_kernel, "."});
  ASSERT_TRUE(exited(ran, 0));
  const Result& result = ran.result;
  EXPECT_EQ(result.machine_of(result.kernels.at(0))->name, "arm-neoverse-n1");
  EXPECT_EQ(result.machine_of(result.kernels.at(1))->name, "intel-skylake");
  EXPECT_NE(result.cells.at(0).contents, result.cells.at(1).contents);

  for (const char* const shard : {"1", "2"}) {
    ASSERT_TRUE(exited(
        tracegate({"run", "--kernel", arm64_kernel, "--kernel", new_kernel, "--no-baseline", "true.toml",
                   "--machine", "amd-zen3", "--shard", std::string(shard) + "/2", "--out", shard}),
        0));
  }
  const Result merged = judged({"merge", "1", "2"}).result;
  EXPECT_EQ(merged.machine_of(merged.kernels.at(0))->name, "arm-neoverse-n1");
  ASSERT_NE(merged.machine_of(merged.kernels.at(1)), nullptr);
  EXPECT_EQ(merged.machine_of(merged.kernels.at(1))->name, "amd-zen3");
}

}  // namespace
}  // namespace tracegate
