#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

using enum ProbeStatus;
using Diagnoses = ValidateTest;

const std::string in_tracefs = "cd /sys/kernel/tracing\n";

TEST_F(Diagnoses, ARejectedFunctionGetsItsNameOnThatKernel) {
  const Validated run = validate_lines({"p:a kmem_cache_alloc", "p:a finish_task_switch", "p:a sys_openat",
                                        "p:a vfs_raed", "p:a do_int3", "p:a load_elf_phdrs"},
                                       {}, both_kernels);
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(is(run[0], ok));
  EXPECT_TRUE(is(run[1], rejected, {"kmem_cache_alloc_noprof", "debian-6.1 has it"}));
  EXPECT_TRUE(is(run[3], rejected, {"finish_task_switch.isra.0"}));
  EXPECT_TRUE(is(run[5], rejected, {"__x64_sys_openat"}));
  EXPECT_TRUE(is(run[7], rejected, {"nearest names are vfs_read"}));
  EXPECT_TRUE(is(run[9], rejected, {"blacklist"}));
  EXPECT_TRUE(is(run[11], rejected, {"2 symbols", "_text+"}));
}

TEST_F(Diagnoses, TheCaretIsTheKernelsOwn) {
  // Each write, with spaces that the kernel does not echo, and the file that it goes to.
  const std::vector<std::pair<std::string, std::string>> writes{
      {"p:a   vfs_read   x=%di   y=%nowhere", "dynamic_events"},
      {"p:a vfs_read x=+0(%si):strung", "kprobe_events"},
      {"hist:keys=fd:vals=bytes", "events/syscalls/sys_enter_read/trigger"},
      {"hist:keys=fd if size > 1", "events/syscalls/sys_enter_read/trigger"},
      {"fd == 1 && size == 1", "events/syscalls/sys_enter_read/filter"},
      {"mine u64 a; float b", "synthetic_events"}};
  Strings files;
  std::string script;
  for (const auto& [text, file] : writes) {
    const std::string line = fmt::format("echo '{}' >> /sys/kernel/tracing/{}\n", text, file);
    files.push_back(write(fmt::format("{}.sh", files.size()), line));
    script += line;
  }
  const Strings log =
      split(exec({"--kernel", new_kernel}, script + "cat /sys/kernel/tracing/error_log").output, "\n");
  const Validated run = validate(files);
  ASSERT_EQ(log.size(), 3 * writes.size());
  for (std::size_t i = 0; i < writes.size(); ++i) {
    const Finding& finding = run[i].finding;
    const std::string from_kernels_caret = log[3 * i + 1].substr(log[3 * i + 2].find('^'));
    const std::string from_our_caret = finding.source_line.substr(finding.column.value() - 1);
    EXPECT_EQ(split(from_our_caret.substr(0, from_our_caret.find('\''))), split(from_kernels_caret))
        << finding.source_line;
  }
}

TEST_F(Diagnoses, SilenceNeedsEvidenceUnderTheBuiltInStimulus) {
  const Validated run = validate_lines({"p:a do_sys_open", "p:a kernel_restart", "p:a __x64_sys_open",
                                        "p:a vfs_fallocate", "p:a meminfo_proc_show"});
  EXPECT_TRUE(is(run[0], silent, {"nothing calls it", "do_sys_openat2 fired"}));
  EXPECT_TRUE(is(run[1], unexercised));
  EXPECT_TRUE(is(run[2], silent, {"__x64_sys_openat fired"}));
  EXPECT_TRUE(is(run[3], unexercised));
  // Nothing in the kernel's image refers to this one either: boot code registered it.
  EXPECT_TRUE(is(run[4], unexercised));
}

TEST_F(Diagnoses, OnlyStrictFailsWhatIsUnexercised) {
  EXPECT_EQ(validate_lines({"s:declared u64 a"}).status, 0);
  EXPECT_EQ(validate_lines({"s:declared u64 a"}, {"--strict"}).status, 1);
}

TEST_F(Diagnoses, TheRecipeItselfCanSilenceAProbe) {
  write("a.sh", in_tracefs + "echo 'count > 999999' > events/syscalls/sys_enter_read/filter");
  write("b.sh", in_tracefs + "echo 'hist:keys=fd:pause' >> events/syscalls/sys_enter_read/trigger");
  write("c.sh", in_tracefs + "echo 4000000 > set_event_pid\necho syscalls:sys_enter_read > set_event");
  write("d.sh", in_tracefs + "echo 1 > events/syscalls/sys_enter_read/enable\necho 0 > tracing_on");
  const Validated run = validate({"."});
  EXPECT_TRUE(is(run[0], silent, {"filter excludes", "sys_enter_read fired"}));
  EXPECT_TRUE(is(run[1], silent, {"paused"}));
  EXPECT_TRUE(is(run[2], silent, {"pid filter"}));
  EXPECT_TRUE(is(run[3], silent, {"switched off"}));
  EXPECT_EQ(run[3].finding.line, 3);
}

TEST_F(Diagnoses, WrongOffsetsAreGivenRightForEachKernel) {
  const std::string probe = "p:a vfs_read ";
  const Validated run =
      validate_lines({probe + "name=+0(+40(+24($arg1))):string"}, under_known_stimulus(), both_kernels);
  EXPECT_TRUE(is(run[0], ok));
  ASSERT_TRUE(is(run[1], suspect, {"file->f_path.dentry->d_name.name", "here that is "}));

  const std::string& hint = run[1].finding.hints.at(0);
  const Validated mended = validate_lines({probe + hint.substr(hint.rfind(' ') + 1)}, under_known_stimulus());
  EXPECT_TRUE(is(mended[0], ok));
  EXPECT_THAT(mended[0].samples, testing::ElementsAre("name=\"stimulus.data\""));
}

TEST_F(Diagnoses, AnOffsetMayBePaddingOrAnotherMemberOnEachKernel) {
  const Validated run =
      validate_lines({"p:a pipe_write x=+6($arg2):u8", "p:a vfs_read count=+0($arg1):u64"}, {}, both_kernels);
  EXPECT_TRUE(is(run[1], suspect, {"offset 6 of struct iov_iter is padding"}));
  // The argument's name tells which kernel has it right.
  EXPECT_TRUE(is(run[2], suspect, {"file->f_count", "here that is count=+"}));
  EXPECT_TRUE(is(run[3], ok));
}

TEST_F(Diagnoses, ArgumentsThatCannotBeMeantAreSuspect) {
  const Validated run = validate_lines(
      {"p:a do_sys_openat2 dfd=%ax", "p:a vfs_read x=$arg5", "p:a __x64_sys_write fd=%di size=%dx",
       "p:a vfs_read fd=$arg1:s32", "r:a vfs_read size=%dx", "r:a fd_install rc=%ax",
       "p:a vfs_write text=+0($arg2):ustring size=$arg3:u32 at=+0($arg4):s64", "p:a vfs_write $arg*"});
  EXPECT_TRUE(is(run[0], suspect, {"%ax holds no argument", "dfd in %di"}));
  EXPECT_TRUE(is(run[1], suspect, {"$arg5 holds no argument"}));
  EXPECT_TRUE(is(run[2], suspect, {"pt_regs", "+112(%di)", "+96(%di)"}));
  EXPECT_TRUE(is(run[3], suspect, {"struct file *"}));
  EXPECT_TRUE(is(run[4], suspect, {"no longer holds"}));
  EXPECT_TRUE(is(run[5], suspect, {"returns nothing"}));
  EXPECT_TRUE(is(run[6], ok));
  EXPECT_TRUE(is(run[7], ok));
}

TEST_F(Diagnoses, EachLossComesWithItsCure) {
  write("a.sh", in_tracefs + "echo 'r1:few schedule' >> kprobe_events");
  write("b.sh",
        in_tracefs + "echo 'hist:keys=common_timestamp:size=128' >> events/raw_syscalls/sys_enter/trigger");
  write("c.sh", in_tracefs + "echo 8 > buffer_size_kb\necho 1 > events/raw_syscalls/enable");
  const Validated run = validate(under_known_stimulus({"a.sh", "b.sh", "c.sh"}));
  EXPECT_TRUE(is(run[0], lossy, {"maxactive"}));
  EXPECT_TRUE(is(run[1], lossy, {":size="}));
  EXPECT_TRUE(is(run[2], lossy, {"buffer_size_kb"}));
  for (const ProbeReport& probe : run.validation.probes) EXPECT_GT(probe.lost, 0) << probe.name;
}

TEST_F(Diagnoses, ACrashCostsOnlyItsOwnProbe) {
  write("a.toml", "definition = 'p:a vfs_write'\nstimulus = 'echo c > /proc/sysrq-trigger'");
  write("b.toml", "definition = 'p:a vfs_write'");
  // Debian's kernels have no switch for a real warning.
  write("c.toml", "definition = 'p:a vfs_write'\nstimulus = 'echo WARNING: CPU: 0 at made.c:1 > /dev/kmsg'");
  const Validated run = validate({"."});
  EXPECT_TRUE(is(run[0], crashed, {"Kernel panic"}));
  EXPECT_TRUE(is(run[1], ok));
  EXPECT_TRUE(is(run[2], crashed, {"the kernel warned", "made.c:1"}));
}

TEST_F(Diagnoses, LockdownIsNamed) {
  const Validated run = parsed(exec(with_helpers({"--kernel", new_kernel}),
                                    fmt::format("echo confidentiality > /sys/kernel/security/lockdown\n"
                                                "{} validate --format json -e 'p:a vfs_read'",
                                                tracegate_program)));
  EXPECT_TRUE(is(run[0], rejected, {"lockdown"}));
}

TEST_F(Diagnoses, ModulesAreLoadedAsNeeded) {
  const Validated run = validate_lines({"p:a loop:loop_queue_rq", "p:a lo_open", "p:a loop:lo_opne",
                                        "t:a block_rq_issue", "-m loop lo_open disk->disk_name:string",
                                        "echo :mod:loop > /sys/kernel/tracing/set_ftrace_filter"});
  EXPECT_TRUE(is(run[0], ok));
  EXPECT_TRUE(is(run[1], ok));
  EXPECT_THAT(run[1].modules, testing::ElementsAre("loop"));
  EXPECT_TRUE(is(run[2], rejected, {"lo_open"}));
  EXPECT_TRUE(is(run[3], ok));
  EXPECT_THAT(run[4].samples, testing::Contains("disk_name=\"loop0\""));
  EXPECT_TRUE(is(run[5], ok));
}

using Unchecked = ValidateTest;

TEST_F(Unchecked, OneThatWasNotCheckedIsNotMet) {
  write_program("counts", "#!/bin/sh\nfor n in $(seq 1500); do echo > /tmp/file$n; done 2> /dev/null\n");
  const std::string opens =
      "definition = 'p:opens do_sys_openat2 path=+0($arg2):string'\nstimulus = './counts'\n";
  write("late.toml", opens + "expect.fields.path = '/tmp/file1500'\n");
  write("never.toml", opens + "expect.fields.path = '/tmp/file1501'\n");
  write("unpriced.toml",
        "definition = 'p:execs __x64_sys_execve'\nstimulus = './counts'\nexpect.max_overhead = '1 "
        "instructions'\n");
  const Validated ran = validate({"late.toml", "never.toml", "unpriced.toml"});
  EXPECT_TRUE(is(ran[0], ProbeStatus::ok));
  EXPECT_TRUE(is(ran[1], ProbeStatus::suspect, {"path never is '/tmp/file1501'"}));
  EXPECT_TRUE(is(ran[2], ProbeStatus::error, {"the budget was not checked"}));
}

TEST_F(Unchecked, ARecordThatNoRingCouldTakeIsLost) {
  bring("tight_ring.bpf.o");
  bring("tiny_ring.bpf.o");
  const Validated ran = validate(under_known_stimulus({"tight_ring.bpf.o", "tiny_ring.bpf.o"}));
  EXPECT_TRUE(is(ran[0], ProbeStatus::ok));
  EXPECT_TRUE(is(ran[1], ProbeStatus::lossy, {"100 records did not fit"}));
}

class Stimuli : public ValidateTest {};

TEST_F(Stimuli, StartWithoutAHitOfTheirOwn) {
  const Validated run = validate_lines({"p:a kfree_skb_reason", "p:a unix_release", "r:a unix_stream_recvmsg",
                                        "p:a vfs_read mode=+68($arg1):u32"},
                                       under_known_stimulus(), {old_kernel});
  for (std::size_t i = 0; i < 3; ++i) EXPECT_TRUE(is(run[i], ProbeStatus::silent));
  EXPECT_THAT(run[3].reads, testing::ElementsAre(testing::StartsWith("mode=file->")));
}

}  // namespace
}  // namespace tracegate
