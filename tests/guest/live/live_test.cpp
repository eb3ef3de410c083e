// tracegate with --kernel host, where the host is a guest: what it leaves, shares and refuses.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The programs are copied to where an ordinary user can reach them. `await` has no limit but the guest's.
constexpr const char* preamble = R"(
set -eu
mkdir -p /opt/bin /run /etc /home/worker
cp "$build"/tracegate* /opt/bin
cp ./*.toml /home/worker
echo 'worker:x:1000:1001::/home/worker:/bin/sh' > /etc/passwd
echo 'crew:x:1002:worker' > /etc/group
chown -R 1000:1001 /home/worker
cd /home/worker
PATH=/opt/bin:$PATH
top=/sys/kernel/tracing
as_worker='setpriv --reuid 1000 --regid 1001 --clear-groups'
await() { until eval "$1"; do sleep 0.1; done; }
)";

class LiveMachine : public GuestTest, public testing::WithParamInterface<const char*> {
 protected:
  void quick_scenario(const std::string& name, const Strings& tracers = {}) const {
    scenario(name, "command = ['sh', '-c', ':']", tracers);
  }

  // The script's output in parts, each of which starts with a line "== NAME".
  std::map<std::string, std::string> in_guest(const std::string& script) const {
    const Strings options =
        with_tracegate({"--kernel", GetParam(), "--clock", "wall", "--timeout", "5m", "--carry", "."},
                       {"agent", "stimulus", "workload"});
    const Ran ran =
        exec(options, fmt::format("exec 2>&1; build={}{}{}", shell_words({BUILD_DIR}), preamble, script));
    EXPECT_EQ(ran.status, 0) << ran.output << ran.errors;
    std::map<std::string, std::string> parts;
    std::string name;
    for (const std::string& line : split(ran.output, "\n")) {
      if (line.starts_with("== ")) {
        name = line.substr(3);
      } else {
        parts[name] += line + "\n";
      }
    }
    return parts;
  }
};

// For what does not depend on the kernel's release.
class LiveMachineOfAnyAge : public LiveMachine {};

TEST_P(LiveMachine, IsAsItWasAfterEachKindOfKill) {
  const Captured ran =
      capture({.command = {fs::path(SOURCE_DIR) / "scripts/kill-test", GetParam(), "7", "1", "kprobe-hist",
                           "function-graph", "ebpf", "stray-children", "trace-cmd", "validate-synthetic"},
               .variables = variables_with({"BUILD=" BUILD_DIR, "TRACEGATE_KVM=0"})},
              std::chrono::hours(1));
  EXPECT_TRUE(ran.status.success()) << ran.output << ran.errors;
  EXPECT_THAT(ran.output, HasSubstr("7 kills, "));
}

TEST_P(LiveMachine, RefusesWhatIsInUseAndSaysByWhom) {
  quick_scenario("marks", {"type = 'trace-marker'"});
  quick_scenario("graph", {"type = 'function-graph', roots = ['vfs_read'], buffer_kb = 64"});
  quick_scenario("instance", {"type = 'tracepoint', events = ['sched:sched_process_exit'], buffer_kb = 64"});
  auto parts = in_guest(R"(
echo == size
tracegate run instance.toml --time-budget 0 > /dev/null || true
cat $top/buffer_size_kb
echo == events
echo precious > $top/trace_marker
tracegate run marks.toml --time-budget 0 --format csv || true
grep -c precious $top/trace
echo > $top/trace
echo == tracer
echo ksys_sync > $top/set_ftrace_filter
echo function_graph > $top/current_tracer
sleep 999 < $top/trace_pipe &
await "[ \$(cat /proc/$!/comm) = sleep ]"
tracegate run graph.toml --time-budget 0 --format csv || true
echo == after
cat $top/current_tracer $top/set_ftrace_filter
ls $top/instances
)");
  EXPECT_THAT(parts["size"], testing::ContainsRegex("14[0-9][0-9]"));
  EXPECT_THAT(parts["events"], AllOf(HasSubstr("holds 1 of someone's events"), testing::EndsWith("\n1\n")));
  EXPECT_THAT(parts["tracer"],
              AllOf(HasSubstr("function_graph"), HasSubstr("(sleep 999, user 0) has trace_pipe")));
  EXPECT_EQ(parts["after"], "function_graph\nksys_sync\n");
}

TEST_P(LiveMachineOfAnyAge, TheMarkersOfAnUntracedCommandAreRemovedToo) {
  scenario("marks", "command = ['sh', '-c', 'echo mark > /sys/kernel/tracing/trace_marker']",
           {"type = 'trace-marker', buffer_kb = 64, events_per_op = 1"});
  auto parts = in_guest(R"(
tracegate run marks.toml --time-budget 0 > /dev/null
echo == left
grep -c ': mark$' $top/trace || true
echo == shared
echo precious > $top/trace_marker
tracegate run marks.toml --time-budget 0 > /dev/null 2>&1 || true
grep -c precious $top/trace
)");
  EXPECT_EQ(parts["left"], "0\n");
  EXPECT_EQ(parts["shared"], "1\n");
}

TEST_P(LiveMachineOfAnyAge, SavingWithoutSysfsKeepsTheStoredCell) {
  quick_scenario("probed", {"type = 'ebpf', attach = 'kprobe/vfs_read'"});
  auto parts = in_guest(R"(
tracegate run probed.toml --time-budget 0 --save-baseline > /dev/null
mount -t tmpfs none /sys
echo == saved
tracegate run probed.toml --time-budget 0 --save-baseline 2>&1 || true
echo == kept
grep -c '"tracer": "ebpf"' baselines/host/wall/probed.json
)");
  EXPECT_THAT(parts["saved"], HasSubstr("/sys is not mounted"));
  EXPECT_EQ(parts["kept"], "1\n");
}

TEST_P(LiveMachineOfAnyAge, RunsQueueAndCleanRemovesOnlyWhatIsOurs) {
  scenario("holds", "command = ['sh', '-c', ': > held; exec sleep 999']");
  scenario("quick", "command = ['sh', '-c', 'exit 1']");
  auto parts = in_guest(R"sh(
mkdir /scratch
export TMPDIR=/scratch
tracegate run holds.toml --timeout 10m > /dev/null 2>&1 &
first=$!
await '[ -e held ]'
tracegate run quick.toml --out second --format csv > second.log 2>&1 &
second=$!
await 'grep -q waiting second.log'
kill -KILL $first
wait $second || true
echo == queue
cat second.log
echo == left
ls -A /run/tracegate /scratch
find /proc -maxdepth 2 -name exe -lname "*/sleep" 2> /dev/null || true

mkdir $top/instances/tracegate_30000_2 $top/instances/tracegate_notes $top/instances/victim
echo 'p:tracegate_30000/tracegate_30000 vfs_read' >> $top/kprobe_events
echo 'p:tracegate_30000_ask vfs_read' >> $top/kprobe_events
echo 'p:theirs vfs_read' >> $top/kprobe_events
echo 1 > $top/instances/tracegate_30000_2/events/tracegate_30000/enable
forge() {
  printf 'tracegate-journal-1\t%s\tnone\t\t\n+\t1\trmdir\t%s\t\t\t\n' "$2" $top/instances/victim > /run/tracegate/$1.journal
}
forge old an-earlier-boot
forge foreign "$(cat /proc/sys/kernel/random/boot_id)"
chown 1000 /run/tracegate/foreign.journal
echo == dry
tracegate clean --dry-run || true
ls $top/instances
echo == clean
tracegate clean || echo "status $?"
echo == after
ls $top/instances /run/tracegate
cat $top/dynamic_events
)sh");
  EXPECT_THAT(parts["queue"],
              AllOf(HasSubstr("waiting for another run on this kernel: pid "),
                    HasSubstr("(tracegate run holds.toml"), HasSubstr("exited with status 1")));
  EXPECT_EQ(parts["left"], "/run/tracegate:\n/scratch:\n");
  EXPECT_THAT(parts["dry"], AllOf(HasSubstr("would remove /sys/kernel/tracing/instances/tracegate_30000_2\n"),
                                  HasSubstr("\ntracegate_30000_2\n")));
  EXPECT_THAT(parts["clean"],
              AllOf(HasSubstr("foreign.journal is not trusted, since it belongs to the user worker"),
                    HasSubstr("status 3")));
  EXPECT_EQ(parts["after"],
            "/run/tracegate:\nforeign.journal\n/sys/kernel/tracing/instances:\ntracegate_notes\nvictim\n"
            "p:kprobes/theirs vfs_read\n");
}

TEST_P(LiveMachineOfAnyAge, WithoutPrivilegesDoesWhatIsAllowedAndNamesTheRest) {
  scenario("read", "builtin = 'getppid'",
           {"name = 'own', type = 'perf-stat', events = ['task-clock:u']",
            "name = 'kernel', type = 'perf-stat', events = ['page-faults']",
            "type = 'ebpf', attach = 'kprobe/vfs_read'", "type = 'kprobe', function = 'vfs_read'"});
  quick_scenario("locked",
                 {"type = 'ebpf', attach = 'kprobe/vfs_read'", "type = 'kprobe', function = 'vfs_read'"});
  auto parts = in_guest(R"(
echo 2 > /proc/sys/kernel/perf_event_paranoid
$as_worker tracegate run read.toml --time-budget 0 --format ktap > worker.log
echo == worker
cat worker.log
echo confidentiality > /sys/kernel/security/lockdown
echo == lockdown
tracegate run locked.toml --time-budget 0 --format csv || true
)");
  EXPECT_THAT(parts["worker"],
              AllOf(testing::ContainsRegex("\n *ok [0-9]+ [^ \n]*own\n"),
                    HasSubstr("CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less (now 2)"),
                    HasSubstr("CAP_BPF and CAP_PERFMON"), HasSubstr("CAP_DAC_OVERRIDE")));
  EXPECT_THAT(parts["lockdown"], AllOf(HasSubstr("confidentiality, which forbids kprobes"),
                                       HasSubstr("confidentiality, which forbids tracefs")));
}

TEST_P(LiveMachineOfAnyAge, UnderSudoFilesAndCommandsAreTheInvokers) {
  scenario("mine",
           "user = 'invoker', command = ['sh', '-c', 'echo $HOME > home'], setup = ['sh', '-c', 'id > who']");
  auto parts = in_guest(R"(
: id
export SUDO_UID=1000 SUDO_GID=1001 HOME=/root
mkdir -p .cache/tracegate/headers/unpacked
chown 1000:1001 .cache .cache/tracegate
ln -s /etc .cache/tracegate/headers/elsewhere
tracegate run mine.toml --time-budget 0 --save-baseline > /dev/null
echo == workload
cat who home
test -s reports/latest/result.json
test -s baselines/host/wall/mine.json
echo == root
find . /etc/passwd ! -type l '(' ! -uid 1000 -o ! -gid 1001 ')'
)");
  EXPECT_EQ(parts["workload"], "uid=1000(worker) gid=1001 groups=1001,1002(crew)\n/home/worker\n");
  EXPECT_EQ(parts["root"], "/etc/passwd\n");
}

INSTANTIATE_TEST_SUITE_P(Debian, LiveMachine, testing::Values(old_kernel, new_kernel));
INSTANTIATE_TEST_SUITE_P(Debian, LiveMachineOfAnyAge, testing::Values(new_kernel));

}  // namespace
}  // namespace tracegate
