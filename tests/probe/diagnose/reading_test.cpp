// The parts from which diagnoses are made.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "probe/diagnose/fetch_reading.h"
#include "probe/diagnose/loss.h"
#include "probe/diagnose/names.h"
#include "probe/diagnose/probe_report.h"

namespace tracegate {
namespace {

using testing::ElementsAre;

TEST(Bpftrace, AttachPointsAreToldFromPredicatesStringsAndComments) {
  const std::string script = R"(/* k:no */k:a /comm == "kworker/0:1"/ { printf("\"}: k:no"); }
// k:no
t:b:c, kr:d { })";
  const Probe probe{.form = Probe::Form::bpftrace, .script = SourcedText::at(script, {1, 1})};
  Strings names;
  for (const Sink& sink : program_sinks(probe)) names.push_back(sink.name);
  EXPECT_THAT(names, ElementsAre("k:a", "t:b:c", "kr:d"));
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
  Trial trial{{.phases = {Phase()}}};
  trial.outcome.recordings.emplace_back().programs = {{program, "", true, 7},
                                                      {timer, perf_event_section, true, 100}};
  const std::vector<Tally> tallies = tally_hits(probe, trial);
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
  Trial trial;
  trial.outcome.recordings.emplace_back().programs = {{.name = "a", .misses_are_unknown = true}};
  EXPECT_TRUE(find_losses({}, trial).are_unknown);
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
  EXPECT_DOUBLE_EQ(price.high, 1030);
  EXPECT_FALSE(price_of_a_hit({1'001'000}, {1'000'000}, 1, Clock::instructions));
}

}  // namespace
}  // namespace tracegate
