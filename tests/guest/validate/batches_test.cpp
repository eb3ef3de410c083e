#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

class ProbesInOneGuest : public ValidateTest {
 protected:
  // Returns the reports from the run of all lines together.
  Validated expect_as_alone(const Strings& lines, const Strings& arguments) const {
    Validated together = validate_lines(lines, arguments);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const ProbeReport alone = validate_lines({lines[i]}, arguments)[0];
      EXPECT_TRUE(is(together[i], alone.status));
      EXPECT_EQ(together[i].hits, alone.hits) << lines[i];
      if (!alone.cost_per_hit) continue;
      const Metric price = together[i].cost_per_hit.value_or(Metric());
      EXPECT_LE(price.low, alone.cost_per_hit->high) << lines[i];
      EXPECT_GE(price.high, alone.cost_per_hit->low) << lines[i];
    }
    return together;
  }
};

TEST_F(ProbesInOneGuest, HaveTheStatusesHitsAndCostsThatTheyHaveAlone) {
  const Validated run = expect_as_alone(
      {"p:a vfs_read", "p:a vfs_write", "p:a do_sys_openat2", "p:a do_sys_open", "p:1a hrtimer_nanosleep"},
      under_known_stimulus());
  // Only a batch gives two probes the very same price.
  EXPECT_EQ(run[0].cost_per_hit.value().value, run[1].cost_per_hit.value().value);
  EXPECT_TRUE(is(run[3], ProbeStatus::silent));
  EXPECT_TRUE(is(run[4], ProbeStatus::rejected));
}

TEST_F(ProbesInOneGuest, DoNotStretchTheStimulusAcrossATickForEachOther) {
  expect_as_alone({"p:a update_process_times", "p:a vfs_read", "p:a vfs_write", "p:a fput"},
                  under_known_stimulus());
}

TEST_F(ProbesInOneGuest, DoNotIncludeOneThatReadsAParameterFromTheStack) {
  // The last function is what reads the seventh parameter of the first.
  const Strings lines{"f:a do_mmap populate", "f:a vfs_read count", "f:a vfs_write count",
                      "f:a ksys_read count", "f:a copy_from_kernel_nofault size"};
  const Validated run = validate_lines(lines, under_known_stimulus());
  EXPECT_EQ(run[1].cost_per_hit.value().value, run[2].cost_per_hit.value().value);
  EXPECT_TRUE(is(run[0], ProbeStatus::ok));
  EXPECT_EQ(run[4].hits, validate_lines({lines.back()}, under_known_stimulus())[0].hits);
}

TEST_F(ProbesInOneGuest, DoNotMakeEachOtherFire) {
  // The last function is what reads $comm for the others.
  const Validated run = validate_lines({"p:a vfs_read $comm", "p:a vfs_write $comm",
                                        "p:a do_sys_openat2 $comm", "p:a strncpy_from_kernel_nofault $comm"},
                                       under_known_stimulus());
  EXPECT_TRUE(is(run[0], ProbeStatus::ok));
  EXPECT_TRUE(is(run[3], ProbeStatus::silent));
}

}  // namespace
}  // namespace tracegate
