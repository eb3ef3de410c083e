// The parts of sys/ that need nothing of the kernel's tracing. The rest is tested in guests.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/error.h"
#include "sys/elf_file.h"
#include "sys/function_names.h"
#include "sys/kernel_symbols.h"
#include "sys/machine.h"
#include "sys/process.h"
#include "sys/process_table.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kallsyms =
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff81000000 T _text\n"
    "ffffffff81000100 t __do_sys_getppid\n"
    "ffffffff81000100 T __x64_sys_getppid\n"
    "ffffffff81000200 T vfs_read\n"
    "ffffffff81000300 t finish_task_switch.isra.0\n"
    "ffffffff81000400 D jiffies\n"
    "ffffffff81000500 B _end\n"
    "ffffffffc0002000 t ext4_sync\t[ext4]\n"
    "ffffffffc0001000 t ext4_open\t[ext4]\n";

TEST(FindSymbol, GivesTheSymbolThatHoldsAnAddress) {
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffff81000000), "_text");
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffff81000200), "vfs_read");
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffff810002ff), "vfs_read");
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffff81000500), "_end");
}

TEST(FindSymbol, GivesTheFirstOfSeveralNames) {
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffff81000104), "__do_sys_getppid");
}

TEST(FindSymbol, SearchesModulesInAnyOrder) {
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffffc0001010), "ext4_open");
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffffc0002000), "ext4_sync");
}

TEST(FindSymbol, GivesNothingOutsideTheTableOrWhereAddressesAreHidden) {
  EXPECT_EQ(find_symbol(kallsyms, 0x1000), std::nullopt);
  EXPECT_EQ(find_symbol(kallsyms, 0xffffffffa0000000), std::nullopt);
  EXPECT_EQ(find_symbol("0000000000000000 T _text\n0000000000000000 T vfs_read\n", 0xffff), std::nullopt);
  EXPECT_EQ(find_symbol("", 1), std::nullopt);
}

class Symbols : public testing::Test {
 protected:
  void SetUp() override { write_file_atomically(temp.path() / "kallsyms", kallsyms); }

  const TempFolder temp;
  KernelSymbols symbols{temp.path() / "kallsyms"};
};

TEST_F(Symbols, OnlyWholeNamesAreThere) {
  EXPECT_TRUE(symbols.has("vfs_read"));
  EXPECT_TRUE(symbols.has("ext4_open"));
  EXPECT_FALSE(symbols.has("vfs_rea"));
  EXPECT_FALSE(symbols.has("read"));
}

TEST_F(Symbols, AnAliasLeadsToTheUsualName) {
  EXPECT_EQ(symbols.usual_name("__x64_sys_getppid"), "__do_sys_getppid");
  EXPECT_EQ(symbols.usual_name("vfs_read"), "vfs_read");
  EXPECT_EQ(symbols.usual_name("vfs_write"), std::nullopt);
}

TEST_F(Symbols, AMissingFunctionGetsTheLikeliestName) {
  EXPECT_EQ(symbols.describe_missing("vfs_raed"),
            "the kernel has no function 'vfs_raed'; did you mean 'vfs_read'?");
  EXPECT_THAT(symbols.describe_missing("finish_task_switch"),
              HasSubstr("renamed it to 'finish_task_switch.isra.0'"));
  EXPECT_EQ(symbols.describe_missing("jiffie"), "the kernel has no function 'jiffie'");
}

TEST(SourceFunctions, MayHaveAKeywordInTheirNames) {
  EXPECT_EQ(source_function("_Z14parse_operatori"), "parse_operator");
  EXPECT_EQ(source_function("_Z9constructIiEvv"), "construct");
  EXPECT_EQ(source_function("_ZNK1aclEi"), "a::operator()");
  EXPECT_EQ(source_function("_ZNK1a4sizeEv"), "a::size");
}

TEST(CpuList, HoldsRangesAndSingleCpus) {
  EXPECT_THAT(parse_cpu_list("0-2,5,8-9\n"), ElementsAre(0, 1, 2, 5, 8, 9));
  EXPECT_THAT(parse_cpu_list("\n"), ElementsAre());
}

TEST(ElfFiles, TellDynamicProgramsFromOtherFiles) {
  const auto self = ElfFile::open("/proc/self/exe");
  ASSERT_TRUE(self);
  EXPECT_THAT(self->needed(), testing::Contains("libc.so.6"));
  EXPECT_TRUE(fs::exists(self->interpreter()));
  EXPECT_FALSE(self->has_note("Xen", 18));
  EXPECT_FALSE(ElfFile::open(SOURCE_DIR "/README.md"));
}

Captured shell(const std::string& script, std::chrono::milliseconds limit = 1min) {
  return capture({.command = {"sh", "-c", script}}, limit);
}

TEST(Capture, KeepsTheStreamsApartAndGivesTheStatus) {
  const Captured captured = shell("echo out; echo err >&2; exit 3");
  EXPECT_EQ(captured.output, "out\n");
  EXPECT_EQ(captured.errors, "err\n");
  EXPECT_EQ(captured.status.shell_code(), 3);
  EXPECT_EQ(captured.status.describe(), "exited with status 3");
}

TEST(Capture, NamesTheSignalThatKilled) {
  const ExitStatus status = shell("kill -TERM $$").status;
  EXPECT_EQ(status.shell_code(), 128 + SIGTERM);
  EXPECT_EQ(status.describe(), "was killed by SIGTERM");
}

TEST(Capture, TakesMoreThanAPipeHolds) {
  const Captured captured = shell("head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero");
  EXPECT_EQ(captured.errors.size(), 300'000);
  EXPECT_EQ(captured.output.size(), 200'000);
}

TEST(Capture, GivesUpAtTheLimit) {
  EXPECT_THAT([] { shell("sleep 600", 50ms); }, ThrowsMessage<Error>(HasSubstr("did not end")));
}

TEST(Capture, UsesTheGivenFolderAndVariables) {
  const Launch launch{.command = {"sh", "-c", "echo $PWD $HOME"},
                      .folder = "/proc",
                      .variables = variables_with({"HOME=/elsewhere"})};
  EXPECT_EQ(capture(launch, 1min).output, "/proc /elsewhere\n");
}

TEST(Processes, AMissingProgramIsNamed) {
  EXPECT_THAT([] { Process({.command = {"/no/such/program"}}); },
              ThrowsMessage<SystemError>(HasSubstr("cannot run /no/such/program")));
}

TEST(Processes, DestructionEndsTheChildsChildrenToo) {
  FdPair pipe = make_pipe();
  {
    Process process({.command = {"sh", "-c", "sleep 600 & echo started; wait"},
                     .fds = {Launch::null_device, pipe.theirs.get(), Launch::null_device}});
    pipe.theirs.close();
    EXPECT_EQ(read_some(pipe.ours.get(), "a pipe"), "started\n");
    EXPECT_FALSE(process.wait(Deadline(1ms)));
  }
  ASSERT_TRUE(wait_readable({pipe.ours.get()}, Deadline(1min)));
  EXPECT_EQ(read_some(pipe.ours.get(), "a pipe"), "");
}

TEST(Processes, AStopSignalLetsTheChildCleanUp) {
  FdPair pipe = make_pipe();
  Process process({.command = {"sh", "-c", "trap 'exit 9' TERM; echo ready; while :; do sleep 0.01; done"},
                   .fds = {Launch::null_device, pipe.theirs.get(), Launch::null_device},
                   .stop_signal = SIGTERM,
                   .grace = 1min});
  EXPECT_EQ(read_some(pipe.ours.get(), "a pipe"), "ready\n");
  EXPECT_EQ(process.stop().shell_code(), 9);
}

// A shell that does `on_signal` at the first SIGTERM.
Launch slow_to_stop(const std::string& on_signal, const FdPair& pipe) {
  return {.command = {"sh", "-c", "trap '" + on_signal + "' TERM; echo ready; while :; do sleep 0.01; done"},
          .fds = {Launch::null_device, pipe.theirs.get(), Launch::null_device},
          .stop_signal = SIGTERM,
          .grace = 1min,
          .stop_repeat = 20ms};
}

TEST(Processes, AStopSignalThatWasMissedIsSentAgain) {
  for (const bool asks : {true, false}) {
    FdPair pipe = make_pipe();
    Process process(slow_to_stop(R"(trap "exit 9" TERM)", pipe));
    EXPECT_EQ(read_some(pipe.ours.get(), "a pipe"), "ready\n");
    const auto status = asks ? process.ask_to_stop(Deadline(1min)) : process.stop();
    EXPECT_EQ(status.value_or(ExitStatus{}).shell_code(), 9);
  }
}

TEST(Processes, AStopSignalIsNotRepeatedOnceItWouldKill) {
  FdPair pipe = make_pipe();
  Launch launch = slow_to_stop("trap - TERM; sleep 3; exit 9", pipe);
  launch.stop_repeat = 2s;
  Process process(launch);
  EXPECT_EQ(read_some(pipe.ours.get(), "a pipe"), "ready\n");
  EXPECT_EQ(process.stop().shell_code(), 9);
}

TEST(Tails, KeepOnlyTheEndOfAFlood) {
  Tail tail;
  for (int i = 0; i < 1000; ++i) tail.append(std::string(1000, 'x'));
  tail.append("the end");
  EXPECT_TRUE(tail.text().ends_with("xthe end"));
  EXPECT_LT(tail.text().size(), 100'000);
}

// A socket cannot be opened, so one that is mounted over the list stands in for a kernel that has none.
bool finds_its_child_without_the_list() {
  const TempFolder temp;
  const std::string blind = temp.path() / "socket";
  const std::string list = "/proc/self/task/" + std::to_string(getpid()) + "/children";
  if (mknod(blind.c_str(), S_IFSOCK | 0600, 0) != 0 || unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
      mount(blind.c_str(), list.c_str(), nullptr, MS_BIND, nullptr) != 0 || try_read_file(list)) {
    return false;
  }
  const Process child({.command = {"sleep", "600"}});
  return process_tree(getpid()) == std::vector{getpid(), child.pid()};
}

TEST(ProcessTree, NeedsNoConfigProcChildren) {
  EXPECT_EXIT(_exit(finds_its_child_without_the_list() ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST(Mitigations, AreOnEvenWhereTheKernelMissesItsMicrocode) {
  EXPECT_EQ(mitigation_in("Mitigation: Retpolines; IBPB: conditional; RSB filling\n"), "Retpolines");
  EXPECT_EQ(mitigation_in("Vulnerable: Safe RET, no microcode\n"), "Safe RET");
  for (const char* const off :
       {"Not affected\n", "Vulnerable\n", "Vulnerable: No microcode\n", "KVM: Mitigation: VMX disabled\n"})
    EXPECT_EQ(mitigation_in(off), "") << off;
}

}  // namespace
}  // namespace tracegate
