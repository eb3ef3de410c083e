// Faults around a guest: each costs at most its cell, says why, and leaves nothing.

#include <csignal>

#include "guest/fixture.h"
#include "model/documents.h"
#include "sys/cpu_time.h"
#include "sys/process_table.h"

namespace tracegate {
namespace {

using GuestFaults = GuestTest;

TEST_F(GuestFaults, AKilledQemuCostsOneCell) {
  scenario("a", "command = ['sh', '-c', 'while :; do :; done']");
  scenario("b", "builtin = 'getppid'");
  ASSERT_TRUE(exited(exec({"--kernel", new_kernel}, "true"), 0));
  Running running(launch({"run", ".", "--kernel", new_kernel, "--jobs", "1"}));
  ASSERT_TRUE(eventually([&] {
    return std::ranges::any_of(process_tree(running.pid()), [](pid_t pid) {
      return contains(try_read_file(fmt::format("/proc/{}/cmdline", pid)).value_or(""), "-incoming") &&
             // Not the one that only tries whether the plugin loads.
             process_cpu_ns(pid) > 2'000'000'000U && kill(pid, SIGKILL) == 0;
    });
  }));
  EXPECT_EQ(running.end_with(0).shell_code(), 3);
  EXPECT_TRUE(running.left_no_process());
  const Result result = result_from_json(read_file(folder / "reports/latest/result.json"), "the result");
  EXPECT_TRUE(has_status(result.cells.at(0), Status::error, "QEMU was killed by SIGKILL"));
  EXPECT_TRUE(has_status(result.cells.at(1), Status::fresh));
}

TEST_F(GuestFaults, TwoRunsShareOneBootAndAFullCacheCostsNoCell) {
  const Ran ran = shell(R"(image=$("$0" kernel fetch debian:6.1 | cut -d ' ' -f 3-)
export TRACEGATE_CACHE=$PWD/cache
in_guest() { "$0" exec --kernel "$image" --clock wall -- echo ran; }
# The cache gets a disk of its own, too small for a snapshot.
mkdir cache
export -f in_guest; export image
unshare --map-root-user --mount bash -ec 'mount -t tmpfs -o size=1m none cache; in_guest; ls -A cache/snapshots' "$0"
in_guest 2> first & in_guest 2> second
wait $!
cat first second | grep -c booting)");
  EXPECT_TRUE(exited(ran, 0, "the snapshot is not kept"));
  EXPECT_EQ(ran.output, "ran\nran\nran\n1\n");
}

TEST_F(GuestFaults, WhatAGuestWritesStaysInIt) {
  write("data", "ours");
  const Ran ran = exec({"--kernel", new_kernel, "--carry", "data"},
                       "echo theirs | tee data new ../new; ls /sys/class/net");
  EXPECT_EQ(ran.output, "theirs\nlo\n");
  EXPECT_EQ(read_file(folder / "data"), "ours");
  EXPECT_THAT(list_folder(folder), testing::ElementsAre(folder / "data"));
}

}  // namespace
}  // namespace tracegate
