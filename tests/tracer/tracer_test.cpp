// The tracers' parsing and arithmetic. Attaching is tested in guests.

#include "tracer/tracer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "tracefs/hist_table.h"
#include "tracer/bpf/ebpf.h"
#include "tracer/perf/perf_event.h"

namespace tracegate {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

Counter between(const std::vector<PerfReading>& before, const std::vector<PerfReading>& after) {
  return counter_between("cycles", before, after);
}

TEST(Counters, SumWhatEachCpuAdded) {
  const Counter counter = between({{10, 100, 100}, {5, 100, 100}}, {{40, 200, 200}, {6, 200, 200}});
  EXPECT_EQ(counter.state, CounterState::counted);
  EXPECT_EQ(counter.count, 31);
}

TEST(Counters, AreScaledAndFlaggedWhereMultiplexed) {
  const Counter counter = between({{10, 100, 100}, {}}, {{40, 500, 200}, {7, 400, 400}});
  EXPECT_EQ(counter.state, CounterState::multiplexed);
  EXPECT_EQ(counter.count, 30 * 4 + 7);
  EXPECT_EQ(counter.running_share, 0.25);
}

TEST(Counters, ThatNeverRanOrOpenedAreNotZero) {
  EXPECT_EQ(between({{10, 100, 50}}, {{10, 200, 50}}).state, CounterState::not_counted);
  EXPECT_EQ(between({}, {}).state, CounterState::not_supported);
}

TEST(Counters, OfATaskThatSleptAreZero) {
  const Counter counter = between({{10, 100, 100}}, {{10, 100, 100}});
  EXPECT_EQ(counter.state, CounterState::counted);
  EXPECT_EQ(counter.count, 0);
}

TEST(AttachPoints, AreLibbpfSections) {
  using Kind = AttachPoint::Kind;
  for (const auto& [section, kind, target] : std::vector<std::tuple<std::string, Kind, std::string>>{
           {"kprobe/vfs_read", Kind::kprobe, "vfs_read"},
           {"kretprobe/f.isra.0", Kind::kretprobe, "f.isra.0"},
           {"fentry/vfs_read", Kind::fentry, "vfs_read"},
           {"fexit/vfs_read", Kind::fexit, "vfs_read"},
           {"tracepoint/sched/sched_switch", Kind::tracepoint, "sched/sched_switch"},
           {"tp/sched/sched_switch", Kind::tracepoint, "sched/sched_switch"},
           {"raw_tracepoint/sys_enter", Kind::raw_tracepoint, "sys_enter"},
           {"raw_tp/sys_enter", Kind::raw_tracepoint, "sys_enter"}}) {
    const auto point = parse_attach_point(section);
    ASSERT_TRUE(point) << section;
    EXPECT_EQ(point->kind, kind) << section;
    EXPECT_EQ(point->target, target);
  }
}

TEST(AttachPoints, OtherSectionsAreNone) {
  for (const char* section : {"", "kprobe", "kprobe/", "/kprobe/f", "kprobe//f", "kprobe/a/b", "kprobe/vfs_*",
                              "kprobe/f+4", "tp/sched_switch", "xdp/eth0"}) {
    EXPECT_FALSE(parse_attach_point(section)) << section;
  }
}

// "key: message (hint)", or "accepted".
std::string check(std::string_view type, const decltype(Settings::values)& values) {
  const auto problem = find_tracer_type(type).schema.check({values});
  return problem ? problem->key + ": " + problem->message + " (" + problem->hint + ")" : "accepted";
}

TEST(Schemas, PerfStatTakesEventsAndTracepointGlobs) {
  const auto events = [](const Strings& names) { return check("perf-stat", {{"events", names}}); };
  EXPECT_EQ(events({"cycles:u", "r00c0", "LLC-loads", "sched:*", "*:sys_enter_read"}), "accepted");
  EXPECT_EQ(events({"cs", "page-fault"}), "events: unknown event 'page-fault' (did you mean 'page-faults'?)");
  for (const char* name :
       {"cycles,instructions", "cycles:x", "sched:", "a:b:c", "../x:y", "sched/sched_switch"}) {
    EXPECT_THAT(events({name}), HasSubstr("unknown event")) << name;
  }
}

TEST(Schemas, FunctionGraphTakesNamesAndGlobsButNoCommands) {
  EXPECT_EQ(check("function-graph", {{"functions", Strings{"tcp_*"}}, {"roots", Strings{"vfs_read"}}}),
            "accepted");
  EXPECT_THAT(check("function-graph", {}), HasSubstr("needs 'functions' or 'roots'"));
  for (const char* name : {"vfs_read:traceoff", "!vfs_read", "vfs_read vfs_write", "12"}) {
    EXPECT_THAT(check("function-graph", {{"roots", Strings{name}}}), HasSubstr("is not a function name"));
  }
}

TEST(Schemas, KprobeHistTakesOneFunctionWithinTheKernelsLimits) {
  const auto with = [](const char* key, std::int64_t count) {
    return check("kprobe-hist", {{"function", "vfs_read"s}, {key, count}});
  };
  EXPECT_EQ(with("threads", 128), "accepted");
  EXPECT_EQ(with("maxactive", 4096), "accepted");
  EXPECT_THAT(with("threads", 127), HasSubstr("threads: "));
  EXPECT_THAT(with("threads", 131'073), HasSubstr("threads: "));
  EXPECT_THAT(with("maxactive", 4097), HasSubstr("maxactive: "));
  EXPECT_THAT(check("kprobe-hist", {{"function", "vfs_*"s}}), HasSubstr("takes no globs"));
}

TEST(Schemas, EbpfTakesASectionOrAnObject) {
  EXPECT_EQ(check("ebpf", {{"attach", "fexit/f"s}, {"latency", true}}), "accepted");
  EXPECT_EQ(check("ebpf", {{"object", "mine.o"s}}), "accepted");
  EXPECT_THAT(check("ebpf", {}), HasSubstr("either"));
  EXPECT_THAT(check("ebpf", {{"attach", "fexit/f"s}, {"object", "mine.o"s}}), HasSubstr("either"));
  EXPECT_THAT(check("ebpf", {{"attach", "kprob/f"s}}), HasSubstr("did you mean 'kprobe'?"));
  EXPECT_THAT(check("ebpf", {{"attach", "raw_tp/sys_enter"s}, {"latency", true}}), HasSubstr("latency: "));
}

TEST(Schemas, TellWhichMetricsCanBeGated) {
  const auto reports = [](std::string_view type, const Settings& settings, std::string_view metric) {
    return find_tracer_type(type).schema.reports(settings, metric);
  };
  const Settings scheduler{{{"events", Strings{"sched:*"}}}};
  EXPECT_TRUE(reports("perf-stat", scheduler, "counter.sched:sched_switch"));
  EXPECT_FALSE(reports("perf-stat", scheduler, "counter.cycles"));
  EXPECT_TRUE(reports("kprobe-hist", {}, "function_latency_p99"));
  EXPECT_TRUE(reports("ebpf", {{{"latency", true}}}, "function_latency_p50"));
  EXPECT_FALSE(reports("ebpf", {}, "function_latency_p50"));
}

}  // namespace
}  // namespace tracegate
