// Loaders that are run as they are, by `validate --agent` and as a tracer.

#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

class Agents : public ValidateTest {
 protected:
  using enum ProbeStatus;

  void SetUp() override {
    for (const char* file : {"loader", "watcher.bpf.o"}) bring(file);
  }

  // From Debian 13 on, their names have an ending.
  static std::string libbpf_tool(const std::string& name) {
    return fs::exists("/usr/sbin/" + name) ? name : name + "-libbpf";
  }

  static void expect_the_watcher(const ProbeReport& probe) {
    EXPECT_TRUE(is(probe, ok));
    EXPECT_EQ(probe.parts.size(), 3);
    for (const char* name : {"agent_syscall_probe_enter", "agent_syscall_probe_exit", "on_open"}) {
      const ProbePart& part = part_of(probe, name);
      EXPECT_EQ(part.status, ok) << name;
      EXPECT_EQ(part.hits, 100) << name;
      EXPECT_GT(part.cost_per_run, 10) << name;
      EXPECT_GT(part.verifier.value().instructions, 2) << name;
    }
  }
};

TEST_F(Agents, EachProgramIsReportedUnderItsFullName) {
  const Validated run = validate(under_known_stimulus({"--agent", "./loader watcher.bpf.o"}));
  EXPECT_TRUE(exited(run, 0));
  expect_the_watcher(run[0]);
  EXPECT_THAT(part_of(run[0], "on_open").places,
              testing::ElementsAre("tracepoint/syscalls/sys_enter_openat"));
}

TEST_F(Agents, ReadinessIsFoundOfADaemonAndOfOneThatAttachesInStages) {
  const Validated run = validate(under_known_stimulus(
      {"--agent", "DAEMON=1 ./loader watcher.bpf.o", "--agent", "PAUSE=1 ./loader watcher.bpf.o"}));
  expect_the_watcher(run[0]);
  expect_the_watcher(run[1]);
}

TEST_F(Agents, AFallbackIsNoFailureButGivingUpIsEvenWithStatusZero) {
  bring("rejected.bpf.o");
  const Validated run =
      validate(under_known_stimulus({"--agent", "./loader rejected.bpf.o watcher.bpf.o", "--agent",
                                     "./loader rejected.bpf.o", "--agent", "true"}));
  expect_the_watcher(run[0]);
  EXPECT_TRUE(is(run[1], rejected, {"the verifier says", "exited with status 0"}));
  EXPECT_TRUE(is(run[2], error, {"never asked the kernel for BPF"}));
}

TEST_F(Agents, WhatOneReadsIsCheckedAsAnObjectsIs) {
  for (const char* file : {"unlink_sig.bpf.o", "work"}) bring(file);
  const Validated run = validate({"--agent", "./loader unlink_sig.bpf.o", "--stimulus", "./work files"});
  EXPECT_TRUE(is(run[0], suspect, {"on_unlink", "struct dentry"}));
}

// It takes the wrong argument for its key, so its lookups fail, and it never gets to read anything.
TEST_F(Agents, DebiansFilelifeIsSuspectWhereUnlinkHasGainedAnArgument) {
  const ProbeReport filelife = validate({"--agent", libbpf_tool("filelife")})[0];
  if (shell("dpkg-query --show libbpf-tools").output.starts_with("libbpf-tools\t0.26")) {
    EXPECT_TRUE(is(filelife, suspect, {"vfs_unlink", "struct dentry"}));
  } else {
    EXPECT_GE(filelife.status, unexercised) << "later releases have mended it: " << words_of(filelife);
  }
}

// It runs `clear`, which needs the terminal's description.
TEST_F(Agents, WhatOneLooksForInVainIsBroughtAlong) {
  EXPECT_TRUE(is(validate({"--agent", libbpf_tool("filetop")})[0], ok));
}

TEST_F(Agents, ExpectationsHoldOfRecordsAndOfMaps) {
  const std::string head = "agent = './loader watcher.bpf.o'\n[expect.fields]\n";
  write("right.toml", head + "path = '/tmp/*'\ncalls.key = 7\ncalls.value = 100\n");
  write("wrong.toml", head + "calls.value = 99\n");
  const Validated run = validate(under_known_stimulus({"right.toml", "wrong.toml"}));
  EXPECT_TRUE(is(run[0], ok));
  EXPECT_TRUE(is(run[1], suspect, {"calls.value", "100"}));
}

TEST_F(Agents, ALoaderInGoIsWatchedAsWell) {
  build_go(SOURCE_DIR "/tests/guest/programs/go_loader.go");
  expect_the_watcher(validate(under_known_stimulus({"--agent", "./go_loader watcher.bpf.o"}))[0]);
}

TEST_F(Agents, DebiansOpensnoopIsMeasuredWithOnlyItsCommand) {
  scenario("open", "builtin = 'open'",
           {"name = 'agent', type = 'command', command = ['/usr/sbin/" + libbpf_tool("opensnoop") + "']"});
  const Judged ran = run({"--no-baseline"});
  const Cell& cell = ran.cell("open/agent");
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_TRUE(saw_exactly(cell, 2));
  EXPECT_GT(ran.figure("open/agent", metric::consumer_cost), 1000);
  EXPECT_GE(cell.programs.size(), 4);
}

TEST_F(Agents, AFailedGateNamesTheProgramThatGrew) {
  const auto with_work = [&](int turns) {
    write("agent.toml", fmt::format("object = 'watcher.bpf.o'\nconstants = {{ exit_work = {} }}\n", turns));
    fs::create_directories(folder / "suite");
    scenario("suite/getppid", "builtin = 'getppid'",
             {"name = 'agent', type = 'probe', file = '../agent.toml'"});
  };
  with_work(1);
  ASSERT_TRUE(exited(judged({"run", "--kernel", new_kernel, "suite", "--save-baseline"}), 0));
  EXPECT_TRUE(exited(judged({"run", "--kernel", new_kernel, "suite", "--strict"}), 0));
  with_work(30);
  const Cell cell = judged({"run", "--kernel", new_kernel, "suite"}).cell("getppid/agent");
  EXPECT_TRUE(has_status(cell, Status::fail, "verified_instructions"));
  EXPECT_TRUE(has_status(cell, Status::fail, "the program agent_syscall_probe_exit went from"));
  EXPECT_FALSE(has_status(cell, Status::fail, "the program agent_syscall_probe_enter"));
}

}  // namespace
}  // namespace tracegate
