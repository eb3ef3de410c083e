#include <gmock/gmock.h>

#include "arch/architecture.h"
#include "arch/instructions.h"
#include "model/cpu_events.h"

namespace tracegate {
namespace {

using namespace std::string_view_literals;
using Kind = Transfer::Kind;

TEST(X86, TellsWhereAnInstructionLeads) {
  const auto decode = [](const std::vector<std::uint8_t>& bytes) {
    return x86_64_instructions.decode_transfer(bytes, 0x1000);
  };
  EXPECT_EQ(decode({0xe8, 0xfb, 0xff, 0xff, 0xff}).target, 0x1000);
  EXPECT_EQ(decode({0x2e, 0x0f, 0x84, 0x10, 0, 0, 0}).target, 0x1017);
  EXPECT_EQ(decode({0x75, 0xf0}).target, 0xff2);
  EXPECT_EQ(decode({0x41, 0xff, 0xd3}).kind, Kind::call);
  EXPECT_EQ(decode({0xff, 0xc0}).kind, Kind::onward);
  EXPECT_EQ(decode({0xf3, 0xc3}).kind, Kind::function_return);
  EXPECT_EQ(decode({0xf3, 0x48, 0xab}).kind, Kind::repeat);
  EXPECT_EQ(decode({0x48, 0xab}).kind, Kind::onward);
  EXPECT_EQ(decode({0x48, 0x0f, 0x07}).kind, Kind::trap_return);
}

TEST(X86, TellsTheEventsOfAnInstruction) {
  const EventDecoder decoder = x86_64_event_decoder();
  const auto events_of = [&](std::string_view code) {
    EventVector events;
    decoder({reinterpret_cast<const std::uint8_t*>(code.data()), code.size()}, true, events);
    return rates_of(events);
  };
  const std::vector<std::pair<std::string_view, const char*>> dear{
      {"\x0f\x05", "system_calls"},
      {"\xc3", "kernel_returns"},
      {"\xf3\xc3", "kernel_returns"},
      {"\x41\xff\xd3", "indirect_branches"},
      {"\x3e\xff\xe0", "indirect_branches"},
      {"\xf0\xff\x00"sv, "locked_operations"},
      {"\xf0\x83\x44\x24\xfc\x00"sv, "locked_operations"},
      {"\xf0\x48\x0f\xc7\x0f", "locked_operations"},
      {"\x65\xf0\x48\x0f\xb1\x17", "locked_operations"},
      {"\x3e\xff\x00"sv, "locked_operations"},  // as a kernel on one CPU has it
      {"\x3e\xff\x20", "indirect_branches"},
      {"\x87\x07", "locked_operations"},
      {"\x0f\xae\xf0", "memory_fences"},
      {"\x0f\xae\xe8", "load_fences"},
      {"\x0f\x22\xdf", "address_space_switches"},
      {"\x0f\x01\x38", "tlb_flushes"},
      {"\x0f\x30", "msr_accesses"},
      {"\x0f\x01\xf9", "timer_reads"},
      {"\x48\xf7\xf1", "divisions"},
      {"\x9d", "interrupt_maskings"},
      {"\x75\x10", "branches"},
      {"\x48\x0f\xae\x2f", "fpu_switches"},
      {"\x48\x0f\xc7\x2f", "fpu_switches"},
      {"\x0f\x00\x2d\x00\x00\x00\x00"sv, "buffer_clears"}};
  for (const auto& [code, event] : dear) EXPECT_EQ(events_of(code), (EventRates{{event, 1}})) << event;
  EXPECT_EQ(events_of("\xf3\x48\xa5"), (EventRates{{"string_bytes", 8}, {"string_rounds", 1}}));
  EXPECT_EQ(events_of("\xf3\xaa"), (EventRates{{"string_bytes", 1}, {"string_rounds", 1}}));
  // A swap of registers; a read of CR3; SSE's movsd; pause; a call.
  for (const std::string_view code : {"\x48\x87\xc8"sv, "\x0f\x20\xd8"sv, "\xf2\x0f\x10\x07"sv, "\xf3\x90"sv,
                                      "\xe8\x00\x00\x00\x00"sv, "\x06"sv})
    EXPECT_THAT(events_of(code), testing::IsEmpty());
}

TEST(X86, FindsBranchesWithoutDecoding) {
  std::vector<std::uint64_t> targets;
  x86_64_architecture().code.for_each_branch("\x90\xe8\x10\0\0\0\x0f\x84\xf4\xff\xff\xff"sv, 0x1000,
                                             [&](std::uint64_t target) { targets.push_back(target); });
  EXPECT_THAT(targets, testing::ElementsAre(0x1016, 0x1000));
  EXPECT_TRUE(x86_64_architecture().code.has_short_jump_to("\xeb\x01\x90\x90", 3));
  EXPECT_FALSE(x86_64_architecture().code.has_short_jump_to("\xeb\x01\x90\x90", 2));
}

TEST(Oops, IsTheEmulatorsOnlyWithFlagsThatNoCpuHas) {
  const auto blames_emulator = x86_64_architecture().machine.blames_emulator;
  EXPECT_TRUE(blames_emulator("[  123.7] RSP: 0018:ffffc900001cfab8 EFLAGS: 05486693\r\n"));
  EXPECT_TRUE(blames_emulator("[  123.7] RSP: 0018:ffffc900001cfab8 EFLAGS: 00006693\r\n"));
  EXPECT_FALSE(blames_emulator("[  123.7] RSP: 0018:ffffc900001cfab8 EFLAGS: 00050646\r\n"));
  EXPECT_FALSE(blames_emulator("[  123.7] RSP: 0018:ffffc900001cfab8 EFLAGS: 00000246 ORIG_RAX: ffffff13\n"));
  EXPECT_FALSE(blames_emulator("[  123.7] RSP: 002b:00007ffc001cfab8 EFLAGS: 00003246 ORIG_RAX: ffffffff\n"));
}

}  // namespace
}  // namespace tracegate
