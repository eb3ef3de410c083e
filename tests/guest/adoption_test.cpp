// tracegate as it is installed, fed other packages, split into shards, and reached over ssh.

#include <span>

#include "guest/fixture.h"
#include "model/documents.h"
#include "support/kernels.h"

namespace tracegate {
namespace {

using Adopted = GuestTest;

TEST_F(Adopted, ThePackageRunsTheShippedSuiteAndTheStarterFromAnyFolder) {
  const Ran ran = shell(R"sh(cpack --config "$(dirname "$0")/CPackConfig.cmake" -B . >&2
dpkg-deb --extract tracegate_*.deb root
dpkg-deb --field tracegate_*.deb Depends
ls root/usr/share/{man/man1/tracegate.1,bash-completion/completions/tracegate,tracegate/probes/exec.toml} >&2
PATH=$PWD/root/usr/bin:/usr/bin:/bin
mkdir elsewhere && cd elsewhere
tracegate run --kernel debian:6.12 --shard 2/8 --explain --tracer perf-stat --out ../shipped >&2
tracegate init >&2
tracegate run --kernel debian:6.12 --out ../starter >&2)sh");
  ASSERT_TRUE(exited(ran, 0));
  for (const char* package : {"qemu-system-x86", "libbpf1", "libbenchmark", "libarchive13"})
    EXPECT_THAT(ran.output, testing::HasSubstr(package));
  const Result shipped = result_from_json(read_file(folder / "shipped/result.json"), "the shipped suite");
  EXPECT_EQ(shipped.cells.at(0).scenario, "getppid");
  EXPECT_FALSE(shipped.cells.at(0).profile.sampled);
  const Result starter = result_from_json(read_file(folder / "starter/result.json"), "the starter");
  ASSERT_EQ(starter.cells.size(), 4);
  for (const Cell& cell : std::span(starter.cells).subspan(1)) EXPECT_TRUE(saw_exactly(cell, 1));
}

TEST_F(Adopted, ASplitRpmGivesItsKernelItsConfigAndItsModules) {
  ASSERT_TRUE(exited(shell(R"sh(image=$("$0" kernel fetch debian:6.12 | cut -d ' ' -f 3-)
cp "$image" vmlinuz
dpkg-deb --fsys-tarfile "$(dirname "$image")"/*.deb |
  tar --extract --occurrence --to-stdout --wildcards '*/drivers/block/loop.ko*' > module || [ -s module ])sh"),
                     0));
  made_up::write_rpm(folder, "kernel-core",
                     {{"lib/modules/6/vmlinuz", read_file(folder / "vmlinuz")},
                      {"lib/modules/6/config", "CONFIG_HZ=123\n"}});
  made_up::write_rpm(folder, "kernel-modules",
                     {{"lib/modules/6/kernel/loop.ko.xz", read_file(folder / "module")}});
  const std::string kernel = "--kernel=kernel-modules-6.99.1-1.x86_64.rpm";
  scenario("getppid", "builtin = 'getppid'");
  EXPECT_EQ(judged({"run", ".", kernel}).result.kernels.at(0).config, (KernelConfig{{"CONFIG_HZ", "123"}}));
  EXPECT_TRUE(exited(tracegate({"validate", kernel, "--strict", "-e", "p:io loop_queue_rq"}), 0));
}

TEST_F(Adopted, MergedShardsEqualTheWholeRun) {
  const Strings tracer{"type = 'perf-stat', events = ['syscalls:sys_enter_getppid']"};
  for (const char* name : {"gone", "kept"}) scenario(name, "builtin = 'getppid'");
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0));
  fs::remove(folder / "gone.toml");
  scenario("added", "builtin = 'getppid'", tracer);
  const Result whole = run().result;
  for (const std::string index : {"1", "2"})
    ASSERT_TRUE(exited(run({"--shard", index + "/2", "--out", index}), 0));
  Result merged = judged({"merge", "2", "1"}).result;

  ASSERT_EQ(merged.cells.size(), whole.cells.size());
  for (std::size_t i = 0; i < whole.cells.size(); ++i) {
    // A guest repeats itself to within a thousandth, and not always to the bit.
    Cell& cell = merged.cells[i];
    for (const auto& [name, figure] : whole.cells[i].metrics) {
      EXPECT_NEAR(cell.metrics.at(name).value, figure.value, figure.value / 1000) << cell.path() << name;
      EXPECT_EQ(cell.judgement.of(name).baseline, whole.cells[i].judgement.of(name).baseline);
    }
    // The estimate of cycles, which is among the metrics, stands for the counts behind it.
    EXPECT_TRUE(cell.cpu_events) << cell.path();
    cell.cpu_events = whole.cells[i].cpu_events;
    cell.metrics = whole.cells[i].metrics;
    cell.judgement.changes = whole.cells[i].judgement.changes;
    cell.samples = whole.cells[i].samples;
  }
  merged.created = whole.created;
  merged.command = whole.command;
  EXPECT_EQ(result_to_json(merged), result_to_json(whole));
}

// Both ends are in one guest, whose tracefs can be used.
TEST_F(Adopted, OverSshTracersAndProbesWorkAndADroppedConnectionLeavesNoProbe) {
  scenario("stuck",
           "command = ['sh', '-c', '[ -z \"$(ls /sys/kernel/tracing/instances)\" ] || exec sleep 999']",
           {"type = 'kprobe', function = 'vfs_read', buffer_kb = 64"});
  Strings options = with_tracegate(
      {"--kernel", new_kernel, "--clock", "wall", "--timeout", "10m", "--carry", ".", "--carry", SSHD},
      {"agent", "bare", "exit", "relay", "speed-up.so", "stimulus", "workload"});
  for (const fs::path& helper : list_folder(fs::path(SSHD).parent_path().parent_path() / "lib/openssh"))
    append(options, Strings{"--carry", helper});
  const Ran ran = exec(options, fmt::format(R"sh(set -eu
: head mktemp uname chmod touch rm
top=/sys/kernel/tracing
mkdir -p /run/sshd /etc
printf 'root:*:0:0::/:/bin/sh\nsshd:*:1:1::/:/none\n' > /etc/passwd
{0} set-up 22 {1}
{1} -f lab/sshd_config
export TRACEGATE_SSH="ssh -F $PWD/lab/ssh_config"
{2} validate --kernel ssh://lab --strict -e 'p:opens do_sys_openat2' >&2
echo "validated: $(cat $top/kprobe_events)$(ls lab/tmp)."
{2} run stuck.toml --kernel ssh://lab >&2 &
until grep -qx sleep /proc/[0-9]*/comm 2> /dev/null; do :; done
grep -c vfs_read $top/kprobe_events
kill -KILL $! $(cat /proc/$!/task/*/children)
while [ -n "$(ls lab/tmp)" ]; do sleep 0.2; done
echo "dropped: $(cat $top/kprobe_events)$(ls $top/instances).")sh",
                                            shell_words({SOURCE_DIR "/tests/support/ssh-lab"}),
                                            shell_words({SSHD}), shell_words({tracegate_program})));
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.output, "validated: .\n1\ndropped: .\n");
}

}  // namespace
}  // namespace tracegate
