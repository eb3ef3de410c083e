// Each tracer's settings, on a real kernel.

#include "guest/fixture.h"
#include "model/documents.h"

namespace tracegate {
namespace {

using testing::HasSubstr;
using Tracers = GuestTest;

constexpr const char* naps = "command = ['./naps'], operations = 100";

std::map<std::string, std::uint64_t> calls_of(const Cell& cell) {
  std::map<std::string, std::uint64_t> calls;
  for (const FunctionCalls& entry : cell.functions) calls[entry.function] = entry.calls;
  return calls;
}

TEST_F(Tracers, PerfStatExpandsGlobsAndNeverShowsAMissingCounterAsZero) {
  scenario("read", "builtin = 'read'",
           {"type = 'perf-stat', events = ['syscalls:sys_*_read', 'syscalls:sys_enter_read', 'page-faults', "
            "'cycles', 'LLC-loads', 'r00c0', 'sched:sched_swich']",
            "name = 'nothing', type = 'perf-stat', events = ['cycles', 'syscalls:sys_enter_raed']"});
  const Judged ran = run();
  const Cell& cell = ran.cell("read/perf-stat");
  EXPECT_TRUE(saw_exactly(cell, 2));
  EXPECT_EQ(ran.figure("read/perf-stat", "counter.syscalls:sys_exit_read"), 1);
  EXPECT_EQ(ran.figure("read/perf-stat", "counter.page-faults"), 0);
  Strings missing;
  for (const Counter& counter : cell.counters) {
    if (counter.state != CounterState::not_supported) continue;
    missing.push_back(counter.name);
    EXPECT_FALSE(cell.metrics.contains("counter." + counter.name));
  }
  EXPECT_THAT(missing, testing::ElementsAre("cycles", "LLC-loads", "r00c0", "sched:sched_swich"));
  EXPECT_THAT(cell.warnings, testing::ElementsAre(HasSubstr("did you mean 'sched:sched_switch'?")));
  EXPECT_THAT(tracegate({"report", "reports/latest"}).output,
              testing::ContainsRegex("cycles +not supported"));

  for (const char* words : {"no counter for 'cycles'", "did you mean 'syscalls:sys_enter_read'?"}) {
    EXPECT_TRUE(has_status(ran.cell("read/nothing"), Status::unsupported, words));
  }
}

TEST_F(Tracers, FunctionGraphTakesGlobsRootsAndADepth) {
  scenario("read", "builtin = 'read'",
           {"name = 'listed', type = 'function-graph', functions = ['vfs_rea?', 'ksys_read']",
            "name = 'deep', type = 'function-graph', roots = ['vfs_read']",
            "name = 'shallow', type = 'function-graph', roots = ['vfs_read'], max_depth = 2"});
  const Judged ran = run();
  const Cell& listed = ran.cell("read/listed");
  ASSERT_TRUE(saw_exactly(listed, 2));
  using testing::Pair;
  ASSERT_THAT(calls_of(listed), testing::ElementsAre(Pair("ksys_read", listed.operations),
                                                     Pair("vfs_read", listed.operations)));
  // The first calls the second.
  EXPECT_GT(listed.functions[0].latency_p50, listed.functions[1].latency_p50);

  const Cell& deep = ran.cell("read/deep");
  const Cell& shallow = ran.cell("read/shallow");
  for (const Cell* cell : {&deep, &shallow}) {
    EXPECT_TRUE(saw_exactly(*cell, 1));
    EXPECT_EQ(calls_of(*cell)["read_zero"], cell->operations);
    EXPECT_FALSE(calls_of(*cell).contains("ksys_read"));
  }
  EXPECT_LT(shallow.functions.size(), deep.functions.size());
  EXPECT_LT(ran.figure("read/shallow", metric::cost), ran.figure("read/deep", metric::cost));
}

TEST_F(Tracers, EbpfAttachesToEveryKindOfSection) {
  const std::map<std::string, std::string> sections{
      {"kprobe", "kprobe/vfs_read"}, {"kretprobe", "kretprobe/vfs_read"},  {"fentry", "fentry/vfs_read"},
      {"fexit", "fexit/vfs_read"},   {"tp", "tp/syscalls/sys_enter_read"}, {"raw_tp", "raw_tp/sys_enter"}};
  Strings tracers;
  for (const auto& [name, section] : sections) {
    tracers.push_back(fmt::format("name = '{}', type = 'ebpf', attach = '{}'", name, section));
  }
  scenario("read", "builtin = 'read'", tracers);
  const Judged ran = run();
  for (const auto& [name, section] : sections) EXPECT_TRUE(saw_exactly(ran.cell("read/" + name), 1));
  EXPECT_LT(ran.figure("read/fentry", metric::cost), ran.figure("read/kprobe", metric::cost));
  EXPECT_LT(ran.figure("read/kprobe", metric::cost), ran.figure("read/kretprobe", metric::cost));
}

TEST_F(Tracers, AllWaysOfTimingAFunctionAgreeOnASleep) {
  bring("naps");
  scenario("sleep", naps,
           {"type = 'function-graph', functions = ['hrtimer_nanosleep']",
            "type = 'kprobe-hist', function = 'hrtimer_nanosleep'",
            "name = 'kprobe', type = 'ebpf', attach = 'kprobe/hrtimer_nanosleep', latency = true",
            "name = 'fexit', type = 'ebpf', attach = 'fexit/hrtimer_nanosleep', latency = true"});
  const Judged ran = run();
  for (const std::string path :
       {"sleep/function-graph", "sleep/kprobe-hist", "sleep/kprobe", "sleep/fexit"}) {
    EXPECT_TRUE(saw_exactly(ran.cell(path), 1));
    const double inside = ran.figure(path, metric::function_latency_p50);
    EXPECT_GT(inside, 100'000) << path;
    EXPECT_LT(inside, ran.figure(path, metric::latency_p50)) << path;
  }
}

TEST_F(Tracers, OnlySystemScopeSeesOtherTasks) {
  bring("naps");
  // A sleeper is woken from the idle task.
  scenario("own", naps, all_tracers("timer:hrtimer_expire_entry", "hrtimer_wakeup", "scope = 'workload'"));
  scenario("all", naps, all_tracers("timer:hrtimer_expire_entry", "hrtimer_wakeup", "scope = 'system'"));
  const Judged ran = run();
  for (const std::string& tracer : four_tracers) {
    const Cell& own = ran.cell("own/" + tracer);
    const Cell& all = ran.cell("all/" + tracer);
    EXPECT_LT(own.events.seen, own.operations / 10) << own.path() << own.problem;
    EXPECT_GT(all.events.seen, all.operations * 9 / 10) << all.path() << all.problem;
  }
}

TEST_F(Tracers, AUsersObjectIsCountedByTheKernelAndItsBurstsAreCost) {
  for (const char* file : {"steady.bpf.o", "bursty.bpf.o"}) bring(file);
  scenario("read", "builtin = 'read'",
           {"name = 'steady', type = 'ebpf', object = 'steady.bpf.o'",
            "name = 'bursty', type = 'ebpf', object = 'bursty.bpf.o'"});
  const Judged ran = run();
  EXPECT_TRUE(saw_exactly(ran.cell("read/steady"), 2));
  EXPECT_TRUE(saw_exactly(ran.cell("read/bursty"), 1));
  const auto above_median = [&](const char* path) {
    return ran.figure(path, metric::cost) - ran.figure(path, metric::latency_p50);
  };
  EXPECT_NEAR(above_median("read/steady"), 0, 20);
  EXPECT_GT(above_median("read/bursty"), 100);
}

TEST_F(Tracers, OneThatCannotAttachSaysWhyAndCostsOnlyItsOwnCell) {
  for (const char* file : {"misplaced.bpf.o", "rejected.bpf.o"}) bring(file);
  const std::string misspelt = "the kernel has no function 'vfs_raed'; did you mean 'vfs_read'?";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"type = 'function-graph', functions = ['vfs_raed']", misspelt},
      {"type = 'function-graph', roots = ['nothing_like_*']", "no function that ftrace can trace matches"},
      {"type = 'function-graph', functions = ['exc_int3']", "ftrace cannot trace 'exc_int3'"},
      {"type = 'kprobe-hist', function = 'vfs_raed'", misspelt},
      {"type = 'kprobe-hist', function = 'exc_int3'", "allows no kprobe on 'exc_int3'"},
      {"type = 'ebpf', attach = 'kprobe/vfs_raed'", misspelt},
      {"type = 'ebpf', attach = 'kprobe/exc_int3'", "allows no kprobe on 'exc_int3'"},
      {"type = 'ebpf', attach = 'tp/sched/sched_swich'", "did you mean 'sched/sched_switch'?"},
      {"type = 'ebpf', attach = 'raw_tp/sys_entr'", "did you mean 'sys_enter'?"},
      {"type = 'ebpf', object = 'misplaced.bpf.o'", misspelt},
      {"type = 'ebpf', object = 'rejected.bpf.o'", "the verifier rejected it: R0 invalid mem access"},
      {"type = 'ebpf', object = 'read.toml'", "read.toml: cannot open the BPF object"}};
  Strings tracers;
  for (const auto& [keys, words] : cases)
    tracers.push_back(fmt::format("name = 't{}', {}", tracers.size(), keys));
  scenario("read", "builtin = 'read'", tracers);
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("read/none"), Status::fresh));
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_TRUE(has_status(ran.cell(fmt::format("read/t{}", i)), Status::error, cases[i].second));
  }
}

// tracegate itself runs in the guest, whose kernel is then its host.
class AsHost : public GuestTest, public testing::WithParamInterface<const char*> {};

TEST_P(AsHost, AllTracersCountAndLeaveTheTracingStateAsItWas) {
  scenario("read", "builtin = 'read'",
           all_tracers("syscalls:sys_enter_read", "vfs_read", "events_per_op = 1"));
  const Strings options{"--kernel", GetParam(), "--timeout", "10m", "--carry", "read.toml"};
  const Ran ran =
      exec(with_tracegate(options, {"agent", "workload"}), fmt::format(R"(
    set -e
    state() (
      cd /sys/kernel/tracing
      ls instances
      grep -H '' dynamic_events current_tracer tracing_on trace_clock trace_options max_graph_depth \
        set_ftrace_filter set_ftrace_pid set_graph_function set_event set_event_pid enabled_functions
      # The size that the buffer has, or will have when it is first used. The kernel rounds it then.
      echo $(($(grep -o '[0-9]*' buffer_size_kb | tail -n 1) / 1024)) MiB
    )
    echo 'p:someone/else do_sys_openat2' > /sys/kernel/tracing/kprobe_events
    state > before
    {} run --kernel host --timeout 10m --time-budget 0 --format json read.toml
    state | diff before - >&2)",
                                                                       shell_words({tracegate_program})));
  ASSERT_TRUE(exited(ran, 0)) << ran.output;
  EXPECT_EQ(ran.errors.find("warning"), std::string::npos) << ran.errors;
  const Judged inner{ran, result_from_json(ran.output, "the inner run")};
  for (const std::string& tracer : four_tracers)
    EXPECT_TRUE(saw_exactly(inner.cell("host/read/" + tracer), 1));
}

INSTANTIATE_TEST_SUITE_P(Debian, AsHost, testing::Values(old_kernel, new_kernel));

}  // namespace
}  // namespace tracegate
