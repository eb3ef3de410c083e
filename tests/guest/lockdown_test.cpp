// Kernels that are in lockdown from their boot on, as under Secure Boot.

#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

using Lockdown = ValidateTest;

const Strings integrity{"--append", "lockdown=integrity"};
const Strings confidentiality{"--append", "lockdown=confidentiality"};

TEST_F(Lockdown, ConfidentialityIsMeasuredAndNamesWhatItForbids) {
  bring("reads_kernel.bpf.o");
  write("reads.bt", "kprobe:vfs_read { @ = count(); }\n");
  scenario("read", "builtin = 'read'",
           {"name = 'fentry', type = 'ebpf', attach = 'fentry/vfs_read', events_per_op = 1",
            "name = 'kprobe', type = 'ebpf', attach = 'kprobe/vfs_read'",
            "name = 'object', type = 'ebpf', object = 'reads_kernel.bpf.o'",
            "type = 'function-graph', functions = ['vfs_read']"});
  const Judged locked = run(confidentiality);
  ASSERT_TRUE(exited(locked, 0));
  EXPECT_TRUE(has_status(locked.cell("read/kprobe"), Status::unsupported, "which forbids kprobes"));
  EXPECT_TRUE(has_status(locked.cell("read/object"), Status::unsupported, "which forbids bpf_probe_read"));
  EXPECT_TRUE(has_status(locked.cell("read/function-graph"), Status::unsupported, "which forbids tracefs"));

  // The other way to the host must not show in the figures.
  const Judged open = run({"--tracer", "fentry"});
  EXPECT_TRUE(saw_exactly(locked.cell("read/fentry"), 1));
  for (const char* cell : {"read/none", "read/fentry"})
    EXPECT_NEAR(locked.figure(cell, metric::cost), open.figure(cell, metric::cost), 1) << cell;

  bring("rejected.bpf.o");
  Strings arguments = confidentiality;
  append(arguments, {"reads_kernel.bpf.o", "reads.bt", "rejected.bpf.o", "-e", "p:a vfs_read"});
  const Validated probes = validate(arguments);
  EXPECT_TRUE(is(probes[0], ProbeStatus::rejected, {"confidentiality, which forbids bpf_probe_read"}));
  EXPECT_TRUE(is(probes[1], ProbeStatus::rejected, {"confidentiality, which forbids bpftrace"}));
  // Lockdown is not to blame for a program that no kernel would take.
  EXPECT_TRUE(is(probes[2], ProbeStatus::rejected));
  EXPECT_THAT(words_of(probes[2]), testing::Not(testing::HasSubstr("lockdown")));
  EXPECT_TRUE(is(probes[3], ProbeStatus::rejected, {"confidentiality, which forbids tracefs"}));
}

TEST_F(Lockdown, IntegrityLeavesTheFourTracersAndTheirExplanations) {
  scenario("read", "builtin = 'read'",
           all_tracers("syscalls:sys_enter_read", "vfs_read", "events_per_op = 1"));
  Strings options = integrity;
  options.emplace_back("--explain");
  const Judged ran = run(options);
  ASSERT_TRUE(exited(ran, 0));
  for (const std::string& tracer : four_tracers) EXPECT_TRUE(saw_exactly(ran.cell("read/" + tracer), 1));
  EXPECT_TRUE(ran.cell("read/none").profile.functions.contains("vfs_read"));
}

TEST_F(Lockdown, IntegrityServesSeveralCpusAndTheWallClock) {
  scenario("read", "builtin = 'read', cpus = 2", {"type = 'ebpf', attach = 'kprobe/vfs_read'"});
  const Judged ran = run(integrity);
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_TRUE(saw_exactly(ran.cell("read/ebpf"), 1));

  Strings options = integrity;
  append(options, {"--kernel", new_kernel, "--clock", "wall"});
  const Ran printed = exec(options, "cat /sys/kernel/security/lockdown; head -c 3000000 /dev/zero");
  EXPECT_EQ(printed.output, "none [integrity] confidentiality\n" + std::string(3'000'000, '\0'));
}

}  // namespace
}  // namespace tracegate
