// The QEMU plugin's call tree and its reading, on a made-up guest.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "model/stacks.h"
#include "plugin/block_counter.h"
#include "plugin/call_tree.h"
#include "sys/function_names.h"
#include "target/guest/code_names.h"
#include "target/guest/counted_profile.h"

namespace tracegate {
namespace {

using namespace plugin;
using Kind = Transfer::Kind;
using testing::ElementsAre;
using testing::Pair;

constexpr std::uint64_t text_start = 0xffff'ffff'8100'0000;
constexpr std::uint64_t stack_a = 0xffff'c900'0000'3f00;
constexpr std::uint64_t stack_b = 0xffff'c900'0001'3f00;
constexpr std::string_view symbols =
    "ffffffff81000000 T outer\nffffffff81000100 t inner.isra.0\nffffffff81000200 T other\n"
    "ffffffff81000300 T asm_exc_page_fault\nffffffff81000400 T asm_sysvec_timer\n"
    "ffffffff81000500 t free_pcppages_bulk\nffffffff81000600 T __traceiter_drain\nffffffff81000700 T "
    "_etext\n";

class MadeUpGuest : public testing::Test {
 protected:
  explicit MadeUpGuest(bool has_link_register = false) : tree_(has_link_register) {}

  void switch_task(std::uint64_t from, std::uint64_t to) {
    tree_.switch_task(cpu_, from, true);
    tree_.switch_task(cpu_, to, false);
  }
  // Runs a block of one-byte instructions, which are nops unless `code` has others. `slot` is what its call
  // or return touches.
  void run(std::uint64_t offset, std::uint16_t length, Transfer exit, std::uint64_t slot = 0,
           std::string code = "") {
    Block& block = blocks_[offset];
    if (block.offsets.empty()) {
      block = {.end = text_start + offset + length,
               .exit = exit,
               .record = {.address = text_start + offset, .ends_in_rep = exit.kind == Kind::repeat}};
      code.resize(length, '\x90');
      for (std::uint16_t i = 0; i < length; ++i) {
        block.offsets.push_back(i);
        block.code += {'\1', code[i]};
      }
    }
    counter_.enter(counted_cpu_, block);
    tree_.enter(cpu_, block);
    if (slot != 0) tree_.touch_slot(cpu_, block, slot);
  }
  void next_window() {
    counter_.close_window(window_, output_);
    tree_.close_window(window_++, output_);
  }
  Profile profile(const std::vector<WindowWeight>& windows = {{0, false, 1}}) {
    return count({windows}).profile;
  }
  CountedRounds count(const std::vector<Windows>& rounds, const Strings& control_functions = {}) {
    next_window();
    const PluginRecords records(output_.text());
    const Strings names = name_blocks(records.blocks, {symbols, {}, Bundle(), x86_64_architecture()});
    CountedRounds counted = count_rounds(records, rounds, names, control_functions);
    events = count_events(records, x86_64_architecture(), rounds, names, counted.tracers_runs);
    return counted;
  }

  CpuEvents events;

  static Transfer call(std::uint64_t offset) { return {Kind::call, false, text_start + offset}; }
  static constexpr Transfer ret{Kind::function_return, true};
  static constexpr Transfer iret{Kind::trap_return, true};

 private:
  CallTree tree_;
  CallTree::Cpu cpu_;
  std::map<std::uint64_t, Block> blocks_;
  BlockCounter counter_;
  BlockCounter::Cpu counted_cpu_;
  Output output_;
  std::uint32_t window_ = 0;
};

TEST_F(MadeUpGuest, AReturnOnAnotherStackResumesThatTask) {
  run(0, 3, call(0x100), stack_a);
  run(0x100, 5, ret, stack_b);  // switches to a new task
  run(0x200, 7, call(0x110), stack_b);
  run(0x110, 2, ret, stack_a);  // and back
  run(3, 1, call(0x120), stack_a);
  run(0x120, 10, {});
  EXPECT_THAT(profile().stacks, ElementsAre(Pair("other", 7), Pair("other;inner", 2), Pair("outer", 4),
                                            Pair("outer;inner", 15)));
}

TEST_F(MadeUpGuest, AHookedReturnStillLeavesItsFunction) {
  run(0, 3, call(0x100), stack_a);
  run(0x100, 5, call(0x120), stack_a - 32);
  run(0x120, 1, ret, stack_a - 32);
  run(0x200, 7, {});
  EXPECT_EQ(profile().stacks.at("outer;other"), 7);
}

TEST_F(MadeUpGuest, InstructionsAfterAFaultCountOnceAndAnInterruptStartsAStack) {
  run(0, 10, {});
  run(0x300, 20, iret);
  run(4, 6, {});
  run(0x400, 30, iret);
  run(10, 1, {});
  EXPECT_THAT(profile().stacks, ElementsAre(Pair("asm_sysvec_timer", 30), Pair("outer", 11),
                                            Pair("outer;asm_exc_page_fault", 20)));
}

TEST_F(MadeUpGuest, WindowsAreWeighedAndRepIsMarked) {
  const auto repeat = [&](int rounds) {
    for (; rounds > 0; --rounds) run(0, 1, {Kind::repeat, false, text_start});
  };
  repeat(50);
  next_window();
  repeat(10);
  next_window();
  repeat(1000);
  const Profile counted = profile({{0, false, 0.5}, {1, false, -0.5}});
  EXPECT_THAT(counted.functions, ElementsAre(Pair("outer", 20)));
  EXPECT_THAT(counted.repeating, ElementsAre("outer"));
}

TEST_F(MadeUpGuest, ATracersCostIsAllThatRunsUnderFunctionsThatTheControlLacks) {
  for (int round = 0; round < 2; ++round) {
    // `outer` calls `inner`, which calls `other`. Then `outer` calls `other` itself.
    run(0, 5, call(0x100), stack_a);
    run(0x100, 7, call(0x200), stack_a - 8);
    run(0x200, 11, ret, stack_a - 8);
    run(0x107, 2, ret, stack_a);
    run(5, 3, call(0x200), stack_a);
    run(0x200, 11, ret, stack_a);
    run(8, 1, {Kind::jump, false, text_start});
    next_window();
  }
  const CountedRounds counted = count({{{0, false, 1}}, {{1, false, 0.5}}}, {"other", "outer"});
  EXPECT_THAT(counted.tracer_cost, ElementsAre(20, 10));
  EXPECT_THAT(counted.functions_run, testing::IsSupersetOf({"inner", "other", "outer"}));
}

TEST_F(MadeUpGuest, AnAllocatorsBatchIsNotTheTracersButAHookInItIs) {
  // The control ran only `outer`. That now starts a batch, which calls `inner` and then a tracepoint.
  run(0, 5, call(0x500), stack_a);
  run(0x500, 7, call(0x100), stack_a - 8);
  run(0x100, 11, ret, stack_a - 8);
  run(0x507, 2, call(0x600), stack_a - 8);
  run(0x600, 13, call(0x200), stack_a - 16);
  run(0x200, 17, {});
  EXPECT_THAT(count({{{0, false, 1}}}, {"outer"}).tracer_cost, ElementsAre(13 + 17));
}

TEST_F(MadeUpGuest, CodeIsColdByTheInstructionsBetweenItsRuns) {
  run(0, 100, {Kind::jump, false, text_start + 0x100});
  for (unsigned i = 0; i < 999; ++i) run(0x100, 100, {Kind::jump, false, text_start + 0x100});
  profile();
  EXPECT_THAT(events.functions.at("cold_instructions"), ElementsAre(Pair("inner", 0.1), Pair("outer", 50)));
}

TEST_F(MadeUpGuest, ARetpolineMispredictsAndAnInterruptAfterACallDoesNot) {
  run(0, 3, call(0x100), stack_a);
  run(0x400, 2, iret);
  run(0x100, 2, call(0x110), stack_a - 8);
  run(0x110, 2, ret, stack_a - 8);
  run(0x200, 1, ret, stack_a);
  run(3, 1, {});
  profile();
  EXPECT_THAT(events.functions.at("mispredicted_returns"), ElementsAre(Pair("inner", 1)));
  EXPECT_THAT(events.functions.at("traps"), ElementsAre(Pair("asm_sysvec_timer", 1)));
}

TEST_F(MadeUpGuest, EventsAfterAFaultCountOnceAndItsCallIsMadeOnce) {
  run(0x200, 1, call(0), stack_a + 8);
  run(0, 4, call(0x100), 0, "\xfa\x90\xfb");  // cli, the fault, sti
  run(0x300, 2, iret);
  run(1, 3, call(0x100), stack_a, "\x90\xfb");
  run(0x100, 1, ret, stack_a);
  run(4, 1, ret, stack_a + 8);
  run(0x201, 1, {});
  profile();
  EXPECT_THAT(events.cost.counts,
              ElementsAre(Pair("interrupt_maskings", 2), Pair("kernel_instructions", 10), Pair("traps", 1)));
}

TEST_F(MadeUpGuest, ATracerHasItsShareOfTheEventsInCodeThatTheWorkloadRunsToo) {
  run(0, 1, call(0x100), stack_a);
  run(0x100, 1, call(0x200), stack_a - 8);
  run(0x200, 2, ret, stack_a - 8, "\xfa");
  run(0x101, 1, ret, stack_a);
  run(1, 1, call(0x200), stack_a);
  run(0x200, 2, ret, stack_a);
  count({{{0, false, 1}}}, {"other", "outer"});
  EXPECT_THAT(events.cost.counts, ElementsAre(Pair("interrupt_maskings", 2), Pair("kernel_instructions", 8)));
  EXPECT_THAT(events.tracer_cost.value().counts,
              ElementsAre(Pair("interrupt_maskings", 1), Pair("kernel_instructions", 4)));
}

class GuestWithLinkRegister : public MadeUpGuest {
 protected:
  GuestWithLinkRegister() : MadeUpGuest(true) {}
};

TEST_F(GuestWithLinkRegister, ASwitchResumesTheOtherTasksStack) {
  run(0, 3, call(0x100));
  run(0x100, 5, ret);
  switch_task(stack_a, stack_b);
  run(0x200, 7, call(0x110));
  run(0x110, 2, ret);
  switch_task(stack_b, stack_a);
  run(3, 1, call(0x120));
  run(0x120, 10, {});
  EXPECT_THAT(profile().stacks, ElementsAre(Pair("other", 7), Pair("other;inner", 2), Pair("outer", 4),
                                            Pair("outer;inner", 15)));
}

TEST_F(GuestWithLinkRegister, AHookedReturnEndsWhereTheTrampolineJumpsBack) {
  run(0, 3, call(0x100));
  run(0x100, 5, ret);
  run(0x200, 7, {Kind::jump, true});
  run(3, 1, {});
  EXPECT_THAT(profile().stacks,
              ElementsAre(Pair("outer", 4), Pair("outer;inner", 5), Pair("outer;other", 7)));
}

TEST_F(GuestWithLinkRegister, ACallThatAnInterruptFollowsIsMadeAfterIt) {
  run(0, 3, call(0x100));
  run(0x400, 30, iret);
  run(0x100, 5, ret);
  run(3, 1, {});
  EXPECT_THAT(profile().stacks,
              ElementsAre(Pair("asm_sysvec_timer", 30), Pair("outer", 4), Pair("outer;inner", 5)));
}

TEST(CountedProfile, RefusesRecordsThatAreCutShort) {
  EXPECT_THROW(PluginRecords(std::string(9, '\0')), Error);
}

TEST(FunctionNames, AreThoseOfTheSource) {
  EXPECT_EQ(source_function("do_open.constprop.0.isra.0"), "do_open");
  EXPECT_EQ(source_function("bpf_prog_0123456789abcdef_on_read"), "on_read");
  EXPECT_EQ(source_function("bpf_prog_run_generic_xdp_hook"), "bpf_prog_run_generic_xdp_hook");
  EXPECT_EQ(source_function("bpf_trampoline_6442453466"), "bpf_trampoline");
  EXPECT_EQ(source_function("bpf_trampoline_update"), "bpf_trampoline_update");
  EXPECT_EQ(source_function("_ZNK1a1bIiE3runIcEEvT_.cold"), "a::b::run");
  EXPECT_EQ(source_function("_ZN12_GLOBAL__N_14workEv"), "work");
  EXPECT_EQ(source_function("_ZN1aclEi"), "a::operator()");
  EXPECT_EQ(source_function("_Znwm"), "operator new");
}

TEST(Stacks, ThoseTooSmallToSeeCountWithTheirCallerButKeepTheirFunction) {
  const Profile profile =
      profile_of_stacks({{"a", 10'000}, {"a;b", 1}, {"a;b;c", 1}, {"a;d", 100}, {"e", -0.1}});
  EXPECT_THAT(profile.stacks, ElementsAre(Pair("a", 10'002), Pair("a;d", 100)));
  EXPECT_THAT(profile.functions, ElementsAre(Pair("a", 10'000), Pair("b", 1), Pair("c", 1), Pair("d", 100)));
}

}  // namespace
}  // namespace tracegate
