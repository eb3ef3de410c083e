// Costs by function, from real guests.

#include <cmath>

#include "guest/fixture.h"
#include "model/stacks.h"

namespace tracegate {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Key;

double cost_in(const Cell& cell, const std::string& function) {
  return cell.profile.functions.contains(function) ? cell.profile.functions.at(function) : 0;
}

void expect_whole(const Cell& cell) {
  SCOPED_TRACE(cell.path());
  const double cost = cell.metrics.at(metric::cost).value;
  EXPECT_FALSE(cell.profile.sampled);
  EXPECT_NEAR(total_of(cell.profile.functions), cost, cost / 100);
  EXPECT_NEAR(total_of(cell.profile.stacks), cost, cost / 100);
  EXPECT_LT(cost_in(cell, unattributed), cost / 100);
}

using Explain = GuestTest;

TEST_F(Explain, NamesEveryKindOfCodeAndDisturbsNothing) {
  scenario("read", "builtin = 'read'",
           {"type = 'function-graph', functions = ['vfs_read']",
            "type = 'kprobe-hist', function = 'vfs_read'", "type = 'ebpf', attach = 'fentry/vfs_read'"});
  const Judged plain = run();
  const Judged ran = run({"--explain"});
  ASSERT_TRUE(exited(ran, 0));
  for (const Cell& cell : ran.result.cells) {
    expect_whole(cell);
    const double cost = plain.figure(cell.path(), metric::cost);
    EXPECT_NEAR(ran.figure(cell.path(), metric::cost), cost, cost / 1000) << cell.path();
    EXPECT_TRUE(plain.cell(cell.path()).judgement.explanation.empty());
    EXPECT_EQ(cell.judgement.explanation.at(0).before, std::nullopt);
  }
  const Cell& control = ran.cell("read/none");
  EXPECT_GT(cost_in(control, "read [libc.so.6]"), 0);
  // An operation executes a whole number of a function's instructions.
  EXPECT_NEAR(cost_in(control, "vfs_read"), std::round(cost_in(control, "vfs_read")), 0.02);
  EXPECT_THAT(
      control.profile.stacks,
      Contains(Key(ContainsRegex("^tracegate::Driver::run .*;read .*;ksys_read;vfs_read;read_zero$"))));
  EXPECT_GT(cost_in(ran.cell("read/function-graph"), "ftrace_trampoline [ftrace]"), 0);
  EXPECT_GT(cost_in(ran.cell("read/ebpf"), "bpf_trampoline [bpf]"), 0);
  EXPECT_THAT(ran.cell("read/ebpf").profile.functions, Contains(Key(ContainsRegex("^count.* \\[bpf\\]$"))));
  // The tracers replace return addresses.
  for (const char* path : {"read/function-graph", "read/kprobe-hist"}) {
    const Cell& traced = ran.cell(path);
    for (const auto& [stack, cost] : traced.profile.stacks) {
      EXPECT_TRUE(cost < 5 || stack.starts_with("tracegate::Driver::run")) << stack;
    }
    double overhead = 0;
    for (const FunctionChange& function : traced.judgement.overhead_explanation)
      overhead += function.change();
    EXPECT_NEAR(overhead, ran.figure(path, metric::overhead), overhead / 100);
  }
}

TEST_F(Explain, FollowsProcessesThatComeAndGo) {
  bring("family");
  scenario("fork", "builtin = 'fork'");
  scenario("family", "command = ['./family', '3', '100']");
  const Judged ran = run({"--explain"});
  ASSERT_TRUE(exited(ran, 0));
  for (const Cell& cell : ran.result.cells) expect_whole(cell);
  EXPECT_GT(cost_in(ran.cell("family/none"), "main [family]"), 0);
  const Profile& fork = ran.cell("fork/none").profile;
  EXPECT_THAT(fork.repeating, Contains("clear_page_rep"));
  EXPECT_THAT(fork.stacks, Contains(Key(HasSubstr("kernel_clone;copy_process"))));
  for (const auto& [function, cost] : fork.functions) EXPECT_THAT(function, testing::Not(HasSubstr(".isra")));
}

TEST_F(Explain, SamplesWhereQemuHasNoPlugins) {
  scenario("read", "builtin = 'read'");
  use_qemu_without_plugins();
  const Judged ran = run({"--explain"});
  ASSERT_TRUE(exited(ran, 0));
  const Cell& cell = ran.cell("read/none");
  EXPECT_TRUE(cell.profile.sampled);
  EXPECT_THAT(cell.warnings, Contains(HasSubstr("not enabled in this build")));
  EXPECT_GT(cost_in(cell, "vfs_read"), ran.figure("read/none", metric::cost) / 50);
  EXPECT_THAT(tracegate({"report", "reports/latest"}).output, HasSubstr("(sampled)"));
}

}  // namespace
}  // namespace tracegate
