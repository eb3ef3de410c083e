// The oldest and the newest series that Debian serves.

#include <cstring>

#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

constexpr const char* oldest_kernel = "debian:5.10";

class Series : public ValidateTest {
 protected:
  std::string newest_kernel() const {
    std::string newest = new_kernel;
    for (const std::string& line : split(tracegate({"kernel", "list"}).output, "\n")) {
      const bool is_plain_series = matches_glob(line, "debian:[0-9]*") && !contains(split(line)[0], "-") &&
                                   split(split(line)[0], ".").size() == 2;
      if (is_plain_series && strverscmp(split(line)[0].c_str(), newest.c_str()) > 0) newest = split(line)[0];
    }
    if (newest == new_kernel) throw Error("`kernel list` shows no series after " + newest);
    return newest;
  }

  Judged read_under_four_tracers(const std::string& kernel) const {
    return judged({"run", "--kernel", kernel, std::string(shipped_suite) + "/read.toml"});
  }
};

TEST_F(Series, TheOldestRunsTheFourTracersOrSaysWhatItLacks) {
  const Judged ran = read_under_four_tracers(oldest_kernel);
  ASSERT_TRUE(exited(ran, 0));
  for (const char* tracer : {"read/perf-stat", "read/function-graph", "read/ebpf"}) {
    EXPECT_TRUE(saw_exactly(ran.cell(tracer), 1));
    EXPECT_GT(ran.figure(tracer, metric::overhead), 50) << tracer;
  }
  EXPECT_TRUE(has_status(ran.cell("read/kprobe-hist"), Status::unsupported, "CONFIG_HIST_TRIGGERS"));
}

TEST_F(Series, TheOldestRunsOnSeveralCpus) {
  scenario("open", "builtin = 'open', threads = 2, cpus = 2");
  const Judged ran = judged({"run", "--kernel", oldest_kernel, "open.toml"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_GT(ran.figure("open/none", metric::line_transfers), 4);
}

// Whether a turn ends within a record is chance, so there are several tries.
TEST_F(Series, TheOldestRunsOnSeveralCpusThatWriteToOneRing) {
  scenario("read",
           "builtin = 'read', threads = 2, cpus = 2, max_round = [1007, 1014, 1021, 1028, 1035, 1042]",
           {"type = 'ebpf', attach = 'fentry/vfs_read', output = 'ring-buffer', events_per_op = 1"});
  EXPECT_TRUE(exited(judged({"run", "--kernel", oldest_kernel, "read.toml"}), 0));
}

TEST_F(Series, TheNewestRunsTheFourTracers) {
  const Judged ran = read_under_four_tracers(newest_kernel());
  ASSERT_TRUE(exited(ran, 0));
  for (const std::string& tracer : four_tracers) {
    EXPECT_TRUE(saw_exactly(ran.cell("read/" + tracer), 1));
    EXPECT_GT(ran.figure("read/" + tracer, metric::overhead), 50) << tracer;
  }
}

TEST_F(Series, AProbeIsUnsupportedOnlyForTheOptionThatItNames) {
  const std::string expect = "\nexpect.unsupported_without = 'CONFIG_HIST_TRIGGERS'\n";
  write("a.toml",
        "recipe = 'echo hist:keys=pid >> /sys/kernel/tracing/events/sched/sched_waking/trigger'" + expect);
  write("b.toml", "definition = 'p:a vfs_raed'" + expect);
  const Validated both = validate({"a.toml", "b.toml"}, {oldest_kernel});
  EXPECT_TRUE(is(both[0], ProbeStatus::unsupported, {"no hist triggers"}));
  EXPECT_TRUE(is(both[1], ProbeStatus::rejected, {"vfs_raed"}));
  EXPECT_EQ(validate({"a.toml"}, {oldest_kernel}).status, 0);
  EXPECT_EQ(validate({"--strict", "a.toml"}, {oldest_kernel}).status, 1);
}

TEST_F(Series, WithoutItsModulesAKernelCannotRejectAName) {
  ASSERT_TRUE(exited(shell(fmt::format(R"sh(read -r _ _ image < <("$0" kernel fetch {})
cp "$(dirname "$image")"/*.deb linux-binary-alone.deb)sh",
                                       new_kernel)),
                     0));
  const Validated probed =
      validate_lines({"p:a loop_queue_rq", "p:b vfs_read x=%nothing"}, {}, {"linux-binary-alone.deb"});
  EXPECT_TRUE(is(probed[0], ProbeStatus::error, {"a module may have it", "linux-modules"}));
  EXPECT_TRUE(is(probed[1], ProbeStatus::rejected));
}

TEST_F(Series, ARenamedFunctionIsFoundUnderEitherName) {
  const Validated probed =
      validate({SOURCE_DIR "/probes/path-lookups.toml"}, {oldest_kernel, newest_kernel()});
  EXPECT_TRUE(is(probed[0], ProbeStatus::ok));
  EXPECT_TRUE(is(probed[1], ProbeStatus::ok));
}

TEST_F(Series, AMemberThatIsReadByNameMayMove) {
  // Its offset on 7.2 is that of another member on 5.10.
  const Validated probed = validate({SOURCE_DIR "/probes/exec.toml"}, {oldest_kernel, "debian:7.2"});
  for (std::size_t kernel = 0; kernel < 2; ++kernel) EXPECT_TRUE(is(probed[kernel], ProbeStatus::ok));
}

TEST_F(Series, ATracerTakesTheFirstAlternativeThatIsThere) {
  Strings tracers =
      all_tracers("syscalls:sys_enter_read", "no_such_read|vfs_read|vfs_write", "events_per_op = 1");
  tracers[0] = "name = 'neither', type = 'kprobe', function = 'no_such_read|nor_this'";
  scenario("read", "builtin = 'read'", tracers);
  const Judged ran = run();
  EXPECT_TRUE(
      has_status(ran.cell("read/neither"), Status::error, "none of the functions no_such_read, nor_this"));
  for (const char* tracer : {"read/function-graph", "read/kprobe-hist", "read/ebpf"}) {
    EXPECT_TRUE(saw_exactly(ran.cell(tracer), 1));
    EXPECT_THAT(ran.cell(tracer).warnings,
                testing::Contains("traces vfs_read, as the kernel has no no_such_read"));
  }
}

}  // namespace
}  // namespace tracegate
