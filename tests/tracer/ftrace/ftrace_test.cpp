// What the tracers of tracefs parse and check without a kernel.

#include "tracer/ftrace/ftrace.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "tracer/ftrace/hist.h"

namespace tracegate {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using Values = decltype(Settings::values);

constexpr std::string_view two_tables = R"(# event histogram
#
# trigger info: hist:keys=common_stacktrace:vals=hitcount,size.hex,age.percent:sort=hitcount:size=2048 [active]
#

{ common_stacktrace:
         vfs_read+0x5/0x330
         ksys_read+0x6f/0xf0
} hitcount:          3  size:         10  age (%): 100.00

Totals:
    Hits: 3
    Entries: 1
    Dropped: 2


# event histogram
#
# trigger info: hist:keys=pid:vals=hitcount:d=lat:sort=hitcount:size=2048:onmax($d).save(comm) [active]
#

{ pid:         12 } hitcount:          5
	max:        900  comm: {odd}
{ pid:         13 } hitcount:          6
	max:         70  comm: cat

Totals:
    Hits: 11
    Entries: 2
    Dropped: 0
)";

TEST(TriggerTables, TakeStacksModifiersAndActions) {
  const std::vector<HistTable> tables = parse_hist_file(two_tables);
  ASSERT_EQ(tables.size(), 2);
  ASSERT_EQ(tables[0].rows.size(), 1);
  using testing::Pair;
  EXPECT_THAT(tables[0].rows[0].values, testing::ElementsAre(Pair("hitcount", 3), Pair("size", 16)));
  EXPECT_EQ(tables[0].dropped, 2);
  EXPECT_EQ(tables[0].maximum, std::nullopt);
  EXPECT_THAT(tables[1].trigger, testing::EndsWith(".save(comm)"));
  EXPECT_EQ(tables[1].rows.size(), 2);
  EXPECT_EQ(tables[1].maximum, 900);
  EXPECT_THROW(parse_hist_file(two_tables.substr(0, two_tables.rfind("Totals"))), Error);
}

TEST(TriggerTables, GiveMetricsOfWhatWasGained) {
  const HistTable before{{{"ns: ~ 2^4", {{"hitcount", 1000}, {"ns", 16000}}}}};
  const HistTable after{{{"ns: ~ 2^4", {{"hitcount", 1010}, {"ns", 16160}}},
                         {"ns: ~ 2^10", {{"hitcount", 2}, {"ns", 2000}}},
                         {"ns: ~ 2^6", {{"hitcount", 88}, {"ns", 4400}}}}};
  std::map<std::string, double> figures;
  for (const auto& [name, gauge] : hist_gauges(before, after, {"ns", true}))
    figures[name] = gauge.values.at(0);
  const std::map<std::string, double> expected{
      {"hist.entries", 3},  {"hist.ns", 6560},    {"hist.p50", 64},    {"hist.p99", 1024},
      {"hist.row.2^4", 10}, {"hist.row.2^6", 88}, {"hist.row.2^10", 2}};
  EXPECT_EQ(figures, expected);
  EXPECT_FALSE(hist_gauges(after, after, {}).contains("hist.p50"));
}

TEST(HistNames, ChangeEventsButNotFieldsOfTheSameName) {
  const HistNames names{"own", {"lat"}, {"go"}};
  EXPECT_EQ(names.trigger("hist:name=t:keys=lat:onmatch(kprobes.go).lat($lat) if text == \"kprobes.go\""),
            "hist:name=own_t:keys=lat:onmatch(kprobes.own_go).trace(own_lat,$lat) if text == \"kprobes.go\"");
  EXPECT_EQ(names.trigger("hist:keys=go:onmatch(kprobes.gone).trace(lat,lat)"),
            "hist:keys=go:onmatch(kprobes.gone).trace(own_lat,lat)");
  EXPECT_EQ(names.event("synthetic:lat"), "synthetic:own_lat");
  EXPECT_EQ(names.event("sched:lat"), "sched:lat");
}

TEST(LatencyTraces, TellHowManyRecordsWereOverwritten) {
  const TraceLength length = length_of_latency_trace("# ---\n# latency: 15 us, #4/9, CPU#0 | (M:preempt)\n");
  EXPECT_EQ(length.kept, 4);
  EXPECT_EQ(length.written, 9);
  EXPECT_EQ(length_of_latency_trace("# tracer: wakeup\n#\n").written, 0);
  EXPECT_THROW(length_of_latency_trace("# latency: 15 us\n"), Error);
}

TEST(LatencyTraces, TheOneBehindTheMaximumIsKeptAndNoEventIsDiscounted) {
  const auto round = [](double maximum) {
    return Observation{.seen = 4,
                       .gauges = {{peak::latency, {Gauge::Kind::maximum, "ns", {maximum}}}},
                       .trace = std::to_string(static_cast<int>(maximum)),
                       .peak = maximum};
  };
  Observation all;
  for (const double maximum : {5, 9, 7}) {
    Observation one = round(maximum);
    one.discount(round(99));
    all.add(one);
  }
  EXPECT_EQ(all.trace, "9");
  EXPECT_EQ(all.seen, 12);
}

TEST(LostRecords, AreScaledToEventsAndNeverToNone) {
  const auto events = [](std::uint64_t seen, std::uint64_t kept, std::uint64_t lost) {
    Observation observation{.seen = seen, .lost = lost};
    estimate_lost_events(observation, kept);
    return observation.lost;
  };
  EXPECT_EQ(events(100, 400, 40), 10);
  EXPECT_EQ(events(100, 400, 1), 1);
  EXPECT_EQ(events(100, 400, 0), 0);
  EXPECT_EQ(events(0, 0, 7), 7);
}

TEST(FunctionProfiles, AddUpOverCpus) {
  constexpr std::string_view file =
      "  Function    Hit    Time            Avg             s^2\n"
      "  --------    ---    ----            ---             ---\n"
      "  vfs_read     10    2.500 us        0.250 us        0.001 us\n";
  std::map<std::string, ProfiledFunction> functions;
  add_function_profile(file, functions);
  add_function_profile(file, functions);
  ASSERT_EQ(functions.size(), 1);
  EXPECT_EQ(functions["vfs_read"].calls, 20);
  EXPECT_EQ(functions["vfs_read"].time_ns, 5000);
}

TEST(TracefsSchemas, RefuseWhatTracefsWouldMisread) {
  const auto ftrace = [](const std::string& tracer, Values values) {
    values["tracer"] = tracer;
    return values;
  };
  const std::vector<std::tuple<const char*, Values, const char*>> cases{
      {"tracepoint", {{"events", Strings{"9p:*", "xhci-hcd:xhci_dbg_init"}}}, "accepted"},
      {"tracepoint", {{"events", Strings{"..:x"}}}, "is not a tracepoint"},
      {"tracepoint",
       {{"events", Strings{"a:b"}}, {"options", Strings{"../enable"}}},
       "not the name of a trace option"},
      {"kprobe", {{"function", "ext4:ext4_sync_file+0x10"s}}, "accepted"},
      {"kprobe", {{"function", "vfs_*"s}}, "is not a function name"},
      {"kprobe", {{"function", "f"s}, {"arguments", Strings{"a=%di\n-:other"}}}, "is not one fetch argument"},
      {"kprobe", {{"function", "f"s}, {"maxactive", std::int64_t{4}}}, "no effect without return"},
      {"uprobe", {}, "either 'function' or 'usdt'"},
      {"uprobe", {{"usdt", "a:b"s}, {"return", true}}, "has no return"},
      {"hist", {{"triggers", Strings{"hist:keys=pid"}}}, "not an event and a trigger"},
      {"hist", {{"triggers", Strings{"a:b !hist:keys=pid"}}}, "not an event and a trigger"},
      {"hist", {{"triggers", Strings{"a:b stacktrace"}}}, "none of these is a hist trigger"},
      {"hist",
       {{"triggers", Strings{"a:b hist:keys=x"}}, {"kprobes", Strings{"-:other f"}}},
       "is not a kprobe"},
      {"hist",
       {{"triggers", Strings{"a:b hist:keys=x"}}, {"synthetic", Strings{"!other u64 x"}}},
       "not a synthetic"},
      {"ftrace", ftrace("irqoff", {}), "did you mean 'irqsoff'?"},
      {"ftrace", ftrace("wakeup", {{"snapshot", true}}), "no effect on the wakeup tracer"},
      {"ftrace", ftrace("function", {{"commands", Strings{"f:dump"}}}), "is not a filter command"},
      {"ftrace", ftrace("function", {{"options", Strings{"func_stack_trace"}}}), "can lock a machine up"},
      {"ftrace", ftrace("osnoise", {{"runtime_us", std::int64_t{10'000}}}), "less than the period"},
      {"ftrace", ftrace("blk", {{"devices", Strings{"../sda"}}}), "not the name of a block device"}};
  for (const auto& [type, values, words] : cases) {
    const auto problem = find_tracer_type(type).schema.check({values});
    EXPECT_THAT(problem ? problem->message + problem->hint : "accepted", HasSubstr(words));
  }
}

TEST(TracefsSchemas, LetOnlyRealMaximaBeGated) {
  const auto reports = [](const std::string& tracer, const char* metric) {
    return find_tracer_type("ftrace").schema.reports({{{"tracer", tracer}}}, metric);
  };
  EXPECT_TRUE(reports("timerlat", peak::latency));
  EXPECT_FALSE(reports("timerlat", peak::emulated_latency));
  EXPECT_FALSE(reports("function", peak::latency));
}

}  // namespace
}  // namespace tracegate
