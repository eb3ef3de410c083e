// The parts of planning and diagnosis that need no kernel.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "validate/error_log.h"
#include "validate/fetch_reading.h"
#include "validate/loss.h"
#include "validate/names.h"
#include "validate/probe_report.h"

namespace tracegate {
namespace {

using testing::ElementsAre;

std::string event_of(const char* line, const char* file = "dynamic_events") {
  return parse_definition(file, SourcedText::at(line, {1, 1})).value().event();
}

// One word for each step: the file's name and what is written, or what else happens.
Strings steps_of(const std::string& recipe, bool is_shared = false) {
  const KernelFacts facts(Strings(KernelFacts::files_needed("").size()));
  const Probe probe = load_probes({}, {"cd /sys/kernel/tracing\n" + recipe}).at(0);
  Strings steps;
  for (const Step& step : plan_trial(probe, {facts}, {"own", is_shared}).request.steps) {
    if (step.kind == Step::Kind::stimulate) steps.emplace_back("STIMULUS");
    if (!step.file.empty()) steps.push_back(step.file + "=" + step.text);
  }
  return steps;
}

// The names of what is in place once the whole recipe has run.
Strings sinks_after(const std::string& recipe) {
  const Probe probe = load_probes({}, {"cd /sys/kernel/tracing\n" + recipe}).at(0);
  TracingState state;
  for (const Action& action : probe.actions) state.apply(action);
  Strings names;
  for (const Sink& sink : sinks_of(state)) {
    if (sink.trigger) names.push_back(sink.trigger->line.text());
    for (const SourcedText& function : sink.functions) names.push_back(function.text());
  }
  return names;
}

TEST(Definition, HasTheNameThatTheKernelGivesIt) {
  EXPECT_EQ(event_of("p:mine/open vfs_open"), "mine/open");
  EXPECT_EQ(event_of("r10 finish_task_switch.isra.0"), "kprobes/r_finish_task_switch_isra_0_0");
  EXPECT_EQ(event_of("p vfs_read+0x10"), "kprobes/p_vfs_read_16");
  EXPECT_EQ(event_of("p /lib/libc.so.6:0x4f0(0x10)"), "uprobes/p_libc_0x4f0");
  EXPECT_EQ(event_of("f vfs_read%return"), "fprobes/vfs_read__exit");
  EXPECT_EQ(event_of("e sched.sched_switch"), "eprobes/sched_switch");
  EXPECT_EQ(event_of("lat u64 ns", "synthetic_events"), "synthetic/lat");
}

TEST(TrialPlan, EnablesWhatIsOnlyDefinedAndLeavesItAsFound) {
  EXPECT_THAT(steps_of("echo 'p:a f' >> kprobe_events; echo -:a >> kprobe_events"),
              ElementsAre("kprobe_events=p:a f", "events/kprobes/a/enable=1", "STIMULUS",
                          "events/kprobes/a/enable=0", "kprobe_events=-:a"));
}

TEST(TrialPlan, StimulatesEachPartOfARecipeThatLooksTwice) {
  EXPECT_THAT(steps_of("echo a:b > set_event; cat trace; echo > set_event; echo c:d > set_event; sleep 1"),
              ElementsAre("set_event=a:b", "STIMULUS", "set_event=", "set_event=c:d", "STIMULUS"));
}

TEST(TrialPlan, OnASharedKernelUsesOwnNamesAndAnOwnInstance) {
  EXPECT_THAT(steps_of("echo 'p:a f' >> kprobe_events; echo 1 > events/kprobes/enable", true),
              ElementsAre("instances/own=", "kprobe_events=p:own_kprobes/a f",
                          "instances/own/events/own_kprobes/enable=1", "STIMULUS"));
  for (const char* recipe :
       {"echo 0 > tracing_on", "echo 1 > events/sched/enable", "mkdir instances/x", "echo > kprobe_events"}) {
    EXPECT_THROW(steps_of(recipe, true), ProbeRefused) << recipe;
  }
}

TEST(TracingState, AVariableIsNotTakenForAFlag) {
  EXPECT_THAT(sinks_after("echo hist:keys=a >> events/s/e/trigger\n"
                          "echo hist:keys=a:contended=b >> events/s/e/trigger"),
              ElementsAre("hist:keys=a", "hist:keys=a:contended=b"));
  EXPECT_FALSE(parse_trigger(SourcedText::at("hist:keys=a:paused_at=b", {1, 1})).has_flag("pause"));
}

TEST(TracingState, AContinuedHistogramKeepsItsPlace) {
  EXPECT_THAT(sinks_after("echo hist:keys=a:pause >> events/s/e/trigger\n"
                          "echo hist:keys=b >> events/s/e/trigger\n"
                          "echo hist:keys=a:cont >> events/s/e/trigger"),
              ElementsAre("hist:keys=a:cont", "hist:keys=b"));
}

TEST(TracingState, RemovesOnlyTheFunctionsThatAreNamed) {
  EXPECT_THAT(sinks_after("echo vfs_read vfs_readv tcp_close > set_ftrace_filter\n"
                          "echo '!vfs_readv' '!tcp_*' >> set_ftrace_filter\n"
                          "echo function > current_tracer"),
              ElementsAre("vfs_read"));
}

TEST(Bpftrace, AttachPointsAreToldFromPredicatesStringsAndComments) {
  const std::string script = R"(/* k:no */k:a /comm == "kworker/0:1"/ { printf("\"}: k:no"); }
// k:no
t:b:c, kr:d { })";
  const Probe probe{.form = Probe::Form::bpftrace, .script = SourcedText::at(script, {1, 1})};
  Strings names;
  for (const Sink& sink : program_sinks(probe)) names.push_back(sink.name);
  EXPECT_THAT(names, ElementsAre("k:a", "t:b:c", "kr:d"));
}

TEST(ErrorLog, FindsTheCaretDespiteSpacesAndAMissingPrefix) {
  const LoggedError probe =
      parse_error_log("[ 1.5] trace_kprobe: error: Bad\n  Command: p:a f x=%z\n                   ^\n")
          .value();
  EXPECT_EQ(probe.message, "Bad");
  EXPECT_EQ(probe.offset_in("p:a    f  x=%z"), 12);
  EXPECT_EQ((LoggedError{"", "keys=a", 5}.offset_in("hist:keys=a")), 10);
  EXPECT_EQ((LoggedError{"", "a >", 4}.offset_in("hist:keys=a if a >")), 19);
  EXPECT_EQ((LoggedError{"", "other", 0}.offset_in("hist:keys=a")), std::nullopt);
}

TEST(FetchArgument, ListsOffsetsFromTheInside) {
  const FetchArgument argument = FetchArgument::parse("name=+u0(-0x10(+24($arg1))):string");
  EXPECT_EQ(argument.name, "name");
  EXPECT_EQ(argument.base, "$arg1");
  EXPECT_THAT(argument.offsets, ElementsAre(24, -16, 0));
  EXPECT_TRUE(argument.is_string());
}

TEST(Names, AVariantIsTheSameThingInAnotherForm) {
  EXPECT_TRUE(is_variant_of("do_sys_openat2", "do_sys_open"));
  EXPECT_TRUE(is_variant_of("f.isra.0", "f"));
  EXPECT_FALSE(is_variant_of("vfs_readv", "vfs_read"));
  EXPECT_FALSE(is_variant_of("fput", "__fput"));
  EXPECT_FALSE(is_variant_of("vfs_read", "vfs_readv"));
}

// The hits that count, when a program of that name has run 7 times and a timer's 100 times.
std::uint64_t hits_of(const std::string& point, const std::string& program, const std::string& timer) {
  const Probe probe{.form = Probe::Form::bpftrace,
                    .script = SourcedText::at(point + " { } k:dead { } interval:ms:1 { }", {1, 1})};
  Tried tried;
  tried.outcome.sightings.emplace_back().programs = {{program, "", true, 7},
                                                     {timer, perf_event_section, true, 100}};
  const std::vector<Tally> tallies = tally_hits(probe, tried);
  EXPECT_EQ(total_hits(tallies), 7) << program;
  return tallies.at(0).hits;
}

TEST(Bpftrace, ProgramsAreKnownByTheNamesOfOldAndNewReleases) {
  EXPECT_EQ(hits_of("kprobe:vfs_read", "vfs_read", "1"), 7);
  EXPECT_EQ(hits_of("kprobe:vfs_read", "kprobe_vfs_read_1", "interval_ms_1_3"), 7);
  EXPECT_EQ(hits_of("kfunc:vfs_*", "fentry_vmlinux_vfs_read_12", "p3"), 7);
  EXPECT_EQ(hits_of("t:sched:sched_switch", "tracepoint_sched_sched_switch_1", "interval_ms_1_3"), 7);
  EXPECT_EQ(hits_of("usdt:./a.out:mine:tick", "usdt___a_out_mine_tick_loc0_1", "interval_ms_1_3"), 7);
  EXPECT_EQ(hits_of("t:sched:*", "tracepoint_sched_sched_switch_1", "interval_ms_1_3"), 7);
  EXPECT_EQ(hits_of("kretprobe:vfs_read", "kprobe_vfs_read_1", "interval_ms_1_3"), 0);
}

TEST(Losses, AreUnknownOnAKernelThatDoesNotCountSkippedRuns) {
  Tried tried;
  tried.outcome.sightings.emplace_back().programs = {{.name = "a", .misses_are_unknown = true}};
  EXPECT_TRUE(find_losses({}, tried).are_unknown);
}

TEST(Budget, OneThatWasNotCheckedIsAnErrorUnlessSomethingElseIsWrong) {
  Probe probe = load_probes({}, {"p:a f"}).at(0);
  probe.expect.max_overhead.instructions = 1000;
  const auto status_with = [&](std::optional<Metric> price, Clock clock, std::vector<Diagnosis> found = {}) {
    ProbeReport report{.hits = 3, .cost_per_hit = std::move(price)};
    if (const auto over = check_budget(report, probe.expect, clock)) found.push_back(*over);
    conclude(probe, found, "6.12", report);
    return report.status;
  };
  EXPECT_EQ(status_with(Metric{900, 850, 950}, Clock::instructions), ProbeStatus::ok);
  EXPECT_EQ(status_with(Metric{1100, 1050, 1150}, Clock::instructions), ProbeStatus::over_budget);
  EXPECT_EQ(status_with(Metric{1100, 900, 1300}, Clock::instructions), ProbeStatus::error);
  EXPECT_EQ(status_with(Metric{900, 850, 950}, Clock::wall), ProbeStatus::error);
  EXPECT_EQ(status_with(std::nullopt, Clock::instructions), ProbeStatus::error);
  EXPECT_EQ(status_with(std::nullopt, Clock::instructions, {{ProbeStatus::silent}}), ProbeStatus::silent);
}

TEST(PriceOfAHit, IsGivenOnlyWhereItStandsClearOfTheNoise) {
  const Metric price =
      price_of_a_hit({1'100'500, 1'100'000}, {1'000'000, 1'000'500}, 100, Clock::instructions).value();
  EXPECT_DOUBLE_EQ(price.value, 1000);
  EXPECT_DOUBLE_EQ(price.high, 1020);
  EXPECT_FALSE(price_of_a_hit({1'001'000}, {1'000'000}, 1, Clock::instructions));
}

}  // namespace
}  // namespace tracegate
