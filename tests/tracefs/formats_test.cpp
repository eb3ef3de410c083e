// The parsers of what tracefs takes and gives.

#include <gmock/gmock.h>

#include "base/error.h"
#include "tracefs/definition.h"
#include "tracefs/error_log.h"
#include "tracefs/hist_table.h"
#include "tracefs/kprobe_profile.h"
#include "tracefs/ring_buffer.h"
#include "tracefs/undo/stray_markers.h"

namespace tracegate {
namespace {

constexpr std::string_view hist_file = R"(# event histogram
#
# trigger info: hist:keys=latency.log2:vals=hitcount,latency:sort=hitcount:size=2048 [active]
#

{ latency: ~ 2^15 } hitcount:          3  latency:      81200
{ latency: ~ 2^11 } hitcount:       4997  latency:    9149507

Totals:
    Hits: 5007
    Entries: 2
    Dropped: 7
)";

TEST(HistTables, GiveRowsAndDrops) {
  const HistTable table = parse_hist_file(hist_file).at(0);
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_EQ(table.rows[0].key, "latency: ~ 2^15");
  EXPECT_EQ(table.rows[1].values.at("hitcount"), 4997);
  EXPECT_EQ(table.rows[1].values.at("latency"), 9'149'507);
  EXPECT_EQ(table.dropped, 7);
}

TEST(HistTables, MayHaveNoRows) {
  EXPECT_THAT(parse_hist_file("# trigger info: a\nTotals:\n    Hits: 0\n    Dropped: 0\n").at(0).rows,
              testing::IsEmpty());
}

TEST(HistTables, AreRefusedIfCutShort) {
  for (const char* last : {"Totals", "Dropped"})
    EXPECT_THROW(parse_hist_file(hist_file.substr(0, hist_file.find(last))), Error) << last;
}

TEST(KprobeProfile, AddsUpProbesOfOneName) {
  EXPECT_THAT(parse_kprobe_misses("  a   100   3\n  b   5   0\n  a   7   1\n"),
              testing::ElementsAre(testing::Pair("a", 4), testing::Pair("b", 0)));
}

std::string event_of(const char* line, const char* file = "dynamic_events") {
  return parse_definition(file, SourcedText::at(line, {1, 1})).value().event();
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

TEST(ErrorLog, FindsTheCaretDespiteSpacesAndAMissingPrefix) {
  const LoggedError probe =
      parse_error_log("[ 1.5] trace_kprobe: error: Bad\n  Command: p:a f x=%z\n                   ^\n").at(0);
  EXPECT_EQ(probe.message, "Bad");
  EXPECT_EQ(probe.offset_in("p:a    f  x=%z"), 12);
  EXPECT_EQ((LoggedError{"", "keys=a", 5}.offset_in("hist:keys=a")), 10);
  EXPECT_EQ((LoggedError{"", "a >", 4}.offset_in("hist:keys=a if a >")), 19);
  EXPECT_EQ((LoggedError{"", "other", 0}.offset_in("hist:keys=a")), std::nullopt);
}

TEST(ErrorLog, TellsWhatIsNewEvenOnceOldEntriesHaveGone) {
  const auto entry = [](const std::string& name) {
    return "[ 1." + name + "] x: error: " + name + "\n  Command: c\n    ^\n";
  };
  const std::string gained = errors_since(entry("1") + entry("2"), entry("2") + entry("3") + entry("4"));
  EXPECT_THAT(parse_error_log(gained), testing::ElementsAre(testing::Field(&LoggedError::message, "3"),
                                                            testing::Field(&LoggedError::message, "4")));
  EXPECT_EQ(errors_since(entry("1"), entry("1")), "");
}

TEST(TraceRecords, AFieldIsReadOnlyWithinItsRecord) {
  const std::vector<std::byte> record{std::byte{9}, std::byte{1}, std::byte{2}};
  EXPECT_EQ((RecordField{.offset = 1, .size = 2}.read(record)), 0x0201);
  EXPECT_THROW((RecordField{.offset = 2, .size = 2}.read(record)), Error);
}

TEST(StrayMarkers, AreOnlyThoseOfProcessesThatHaveEnded) {
  const auto line = [](pid_t pid, const char* event) {
    return "  sh-" + std::to_string(pid) + "  [001] ...1.  20.5: " + event + ": text\n";
  };
  // No pid is this high.
  const std::string ended = "# tracer: nop\n" + line(99'999'999, "tracing_mark_write");
  EXPECT_TRUE(holds_only_stray_markers(ended));
  EXPECT_FALSE(holds_only_stray_markers(ended + line(99'999'999, "sched_switch")));
  EXPECT_FALSE(holds_only_stray_markers("# tracer: nop\n"));
}

}  // namespace
}  // namespace tracegate
