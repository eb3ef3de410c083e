// eBPF in user space and with a reader, and outside tools.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using Outside = GuestTest;

void expect_reader_is_cost(const Judged& ran, const std::string& path) {
  EXPECT_GT(ran.figure(path, metric::consumer_cost), 0) << path;
  EXPECT_LT(ran.figure(path, metric::consumer_cost), ran.figure(path, metric::overhead)) << path;
}

TEST_F(Outside, EbpfCountsEachCallInKernelAndUserSpace) {
  scenario("read", "builtin = 'read'",
           {"name = 'multi', type = 'ebpf', attach = 'kprobe.multi/vfs_rea?'",
            "name = 'btf', type = 'ebpf', attach = 'tp_btf/sys_enter'",
            "name = 'libc', type = 'ebpf', attach = 'uretprobe/libc.so.6:read'"});
  scenario("call", "builtin = 'user-call'",
           {"name = 'uprobe', type = 'ebpf', attach = 'uprobe/tracegate_user_call'",
            "name = 'usdt', type = 'ebpf', attach = 'usdt/tracegate:user_call'",
            "name = 'slip', type = 'ebpf', attach = 'usdt/tracegate:user_cal'"});
  const Judged ran = run();
  for (const char* path : {"read/multi", "read/btf", "read/libc", "call/uprobe", "call/usdt"}) {
    EXPECT_TRUE(saw_exactly(ran.cell(path), 1));
  }
  EXPECT_TRUE(has_status(ran.cell("call/slip"), Status::error, "did you mean 'tracegate:user_call'?"));
}

TEST_F(Outside, TheReaderOfABpfBufferIsCostAndItsDropsFail) {
  scenario(
      "read", "builtin = 'read'",
      {"name = 'ring', type = 'ebpf', attach = 'fentry/vfs_read', output = 'ring-buffer'",
       "name = 'perf', type = 'ebpf', attach = 'kprobe/vfs_read', output = 'perf-buffer'",
       "name = 'small', type = 'ebpf', attach = 'fentry/vfs_read', output = 'ring-buffer', buffer_kb = 4"});
  const Judged ran = run();
  for (const char* path : {"read/ring", "read/perf"}) {
    EXPECT_TRUE(saw_exactly(ran.cell(path), 1));
    expect_reader_is_cost(ran, path);
  }
  const Cell& small = ran.cell("read/small");
  EXPECT_TRUE(has_status(small, Status::fail, "lost"));
  EXPECT_EQ(small.events.seen + small.events.lost, small.operations);
}

TEST_F(Outside, PresetsSeeEachCallAndASmallBufferFails) {
  scenario("read", "builtin = 'read'",
           {"type = 'strace', syscalls = ['read'], max_round = 200", "type = 'ltrace', calls = ['read']",
            "type = 'perf-trace', syscalls = ['read']",
            "name = 'small', type = 'perf-trace', syscalls = ['read'], buffer_kb = 4",
            "type = 'trace-cmd', events = ['syscalls:sys_enter_read']",
            "name = 'system', type = 'trace-cmd', events = ['syscalls:sys_enter_read'], scope = 'system'",
            "type = 'bpftrace', script = 'kprobe:vfs_read /pid == {pid}/ { @ = count(); }'"});
  const Judged ran = run();
  for (const std::string type : {"strace", "ltrace", "perf-trace", "trace-cmd", "system", "bpftrace"}) {
    EXPECT_TRUE(saw_exactly(ran.cell("read/" + type), 1));
  }
  for (const char* path : {"read/strace", "read/perf-trace"}) expect_reader_is_cost(ran, path);
  EXPECT_TRUE(has_status(ran.cell("read/small"), Status::fail, "lost"));
}

// It counts the workload's reads, and does some work for each only when it is stopped.
constexpr const char* lazy_agent = R"sh(#!/bin/sh
reads() { while read -r key count; do [ "$key" = syscr: ] && echo "$count"; done < "/proc/$1/io"; }
finish() {
  total=$(reads "$1")
  left=$total
  while [ "$left" -gt 0 ]; do left=$((left - 1)); done
  echo "events: $total"
  exit
}
trap 'finish $1' TERM
echo attached
sleep 1000 &
wait
)sh";

TEST_F(Outside, AToolsFinalWorkIsCostAndIsExplained) {
  write("agent", lazy_agent);
  fs::permissions(folder / "agent", fs::perms::owner_exec, fs::perm_options::add);
  scenario("read", "builtin = 'read'",
           {R"(type = 'command', command = ['./agent', '{pid}'], ready = '^attached', stop_signal = 'TERM', )"
            R"(seen = 'events: (\d+)', max_round = 500)"});
  const Judged ran = run({"--explain"});
  const Cell& cell = ran.cell("read/command");
  EXPECT_TRUE(saw_exactly(cell, 1));
  const double overhead = ran.figure("read/command", metric::overhead);
  EXPECT_GT(overhead, 1000);
  EXPECT_NEAR(ran.figure("read/command", metric::consumer_cost), overhead, overhead / 10);
  EXPECT_FALSE(cell.profile.empty());
  // Among them would be that the functions do not add up to the cost.
  EXPECT_THAT(cell.warnings, testing::IsEmpty());
}

TEST_F(Outside, AToolThatMissesItsSignalGetsItAgain) {
  write("agent", R"sh(#!/bin/sh
trap 'trap "echo events: 0; exit" INT' INT
echo attached
while :; do sleep 1; done
)sh");
  fs::permissions(folder / "agent", fs::perms::owner_exec, fs::perm_options::add);
  const std::string tool =
      R"(type = 'command', command = ['./agent'], ready = '^attached', seen = 'events: (\d+)', timeout = '9s')";
  scenario("read", "builtin = 'read'",
           {tool + ", name = 'once'", tool + ", name = 'again', stop_repeat = '2s'"});
  const Judged ran = run();
  EXPECT_TRUE(has_status(ran.cell("read/once"), Status::error, "did not end within 9 s of SIGINT"));
  EXPECT_TRUE(has_status(ran.cell("read/again"), Status::fail, "saw no event"));
}

TEST_F(Outside, AToolThatDoesNotWorkNeverLooksCheap) {
  struct Case {
    std::string keys;
    Status status;
    std::string words;
  };
  const std::vector<Case> cases{
      {"command = ['no-such-tool'], ready = 'up', package = 'tools'", Status::unsupported, "package tools"},
      {"command = ['sh', '-c', 'echo no licence; exit 4'], ready = 'up'", Status::error,
       "status 4 before it was ready\nno licence"},
      {"command = ['sleep', '100'], ready = 'up', timeout = '1s'", Status::error, "not ready within 1 s"},
      {"command = ['sh', '-c', 'echo up; sleep 0.5'], ready = 'up'", Status::error,
       "before the workload was done"},
      {"command = ['sh', '-c', 'echo up; sleep 100'], ready = 'up', flush = ['false']", Status::error,
       "false exited with status 1"},
      {"command = ['true'], ready = 'up', module = 'read.toml'", Status::error, "not a kernel module"},
      {"command = ['false', '{output}', '{workload}']", Status::error, "before it had started the workload"},
      {"command = ['env', 'LOG={output}', '{workload}']", Status::fail, "saw no event"}};
  Strings tracers;
  for (const Case& one : cases) {
    tracers.push_back(
        fmt::format("name = 't{}', type = 'command', seen = '.', {}", tracers.size(), one.keys));
  }
  scenario("read", "builtin = 'read'", tracers);
  const Judged ran = run();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_TRUE(has_status(ran.cell(fmt::format("read/t{}", i)), cases[i].status, cases[i].words));
  }
}

}  // namespace
}  // namespace tracegate
