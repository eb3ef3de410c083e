// The words were made by GNU as.

#include <gmock/gmock.h>

#include "arch/architecture.h"
#include "arch/instructions.h"
#include "model/cpu_events.h"

namespace tracegate {
namespace {

std::span<const std::uint8_t> bytes_of(const std::uint32_t& word) {
  return {reinterpret_cast<const std::uint8_t*>(&word), sizeof word};
}

std::string code_of(const std::vector<std::uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)};
}

TEST(Arm64, TellsWhereAnInstructionLeads) {
  using enum Transfer::Kind;
  const auto decode = [](std::uint32_t word) {
    const Transfer transfer = arm64_instructions.decode_transfer(bytes_of(word), 0x1000);
    return std::tuple(transfer.kind, transfer.is_indirect, transfer.target);
  };
  EXPECT_EQ(decode(0x9400'0004), std::tuple(call, false, 0x1010));       // bl .+16
  EXPECT_EQ(decode(0x17ff'fffe), std::tuple(jump, false, 0xff8));        // b .-8
  EXPECT_EQ(decode(0x54ff'ffe1), std::tuple(jump, false, 0xffc));        // b.ne .-4
  EXPECT_EQ(decode(0x3500'0041), std::tuple(jump, false, 0x1008));       // cbnz w1, .+8
  EXPECT_EQ(decode(0xb647'ffa2), std::tuple(jump, false, 0xff4));        // tbz x2, #40, .-12
  EXPECT_EQ(decode(0xd63f'0060), std::tuple(call, true, 0));             // blr x3
  EXPECT_EQ(decode(0xd61f'0200), std::tuple(jump, true, 0));             // br x16
  EXPECT_EQ(decode(0xd65f'03c0), std::tuple(function_return, true, 0));  // ret
  EXPECT_EQ(decode(0xd65f'0bff), std::tuple(function_return, true, 0));  // retaa
  EXPECT_EQ(decode(0xd400'0001), std::tuple(system_call, false, 0));     // svc #0
  EXPECT_EQ(decode(0xd69f'03e0), std::tuple(trap_return, true, 0));      // eret
  EXPECT_EQ(decode(0xd420'0080), std::tuple(onward, false, 0));          // brk #4
}

TEST(Arm64, TellsTheStackATaskSwitchAndAMark) {
  EXPECT_TRUE(arm64_instructions.uses_only_the_stack(bytes_of(0xa9bf'7bfd)));   // stp x29, x30, [sp, #-16]!
  EXPECT_FALSE(arm64_instructions.uses_only_the_stack(bytes_of(0xf940'0020)));  // ldr x0, [x1]
  EXPECT_TRUE(arm64_instructions.switches_tasks(bytes_of(0xf900'011e)));        // str x30, [x8]
  EXPECT_TRUE(arm64_instructions.switches_tasks(bytes_of(0xf940'011e)));        // ldr x30, [x8]
  EXPECT_FALSE(arm64_instructions.switches_tasks(bytes_of(0xf940'03fe)));       // ldr x30, [sp]
  EXPECT_EQ(arm64_instructions.decode_mark(bytes_of(0xd28e'803f)), profile_mark::open_window);
}

TEST(Arm64, TellsTheEventsOfAnInstruction) {
  const std::vector<std::pair<std::uint32_t, EventRates>> cases{
      {0xd400'0001, {{"system_calls", 1}}},            // svc #0
      {0xd65f'03c0, {{"kernel_returns", 1}}},          // ret
      {0xd63f'0060, {{"indirect_branches", 1}}},       // blr x3
      {0xb400'0000, {{"branches", 1}}},                // cbz x0, .
      {0xb8e0'0041, {{"locked_operations", 1}}},       // ldaddal w0, w1, [x2]
      {0xc8e0'fc41, {{"locked_operations", 1}}},       // casal x0, x1, [x2]
      {0x4860'fc82, {{"locked_operations", 1}}},       // caspal x0, x1, x2, x3, [x4]
      {0xc800'fc41, {{"locked_operations", 1}}},       // stlxr w0, x1, [x2]
      {0xc85f'7c41, {}},                               // ldxr x1, [x2]
      {0xf8bf'c041, {}},                               // ldapr x1, [x2]
      {0xc89f'fc41, {}},                               // stlr x1, [x2]
      {0xd503'3bbf, {{"memory_fences", 1}}},           // dmb ish
      {0xd503'3f9f, {{"memory_fences", 1}}},           // dsb sy
      {0xd503'3fdf, {{"load_fences", 1}}},             // isb
      {0xd503'43df, {{"interrupt_maskings", 1}}},      // msr daifset, #3
      {0xd51b'4220, {{"interrupt_maskings", 1}}},      // msr daif, x0
      {0xd53b'4220, {}},                               // mrs x0, daif
      {0xd538'4100, {}},                               // mrs x0, sp_el0
      {0xd518'4020, {{"msr_accesses", 1}}},            // msr elr_el1, x0
      {0xd518'2020, {{"address_space_switches", 1}}},  // msr ttbr1_el1, x0
      {0xd508'83a0, {{"tlb_flushes", 1}}},             // tlbi vale1is, x0
      {0xd53b'e040, {{"timer_reads", 1}}},             // mrs x0, cntvct_el0
      {0xd53b'4420, {{"fpu_switches", 1}}},            // mrs x0, fpsr
      {0x9ac2'0820, {{"divisions", 1}}},               // udiv x0, x1, x2
      {0x9ac2'2020, {}},                               // lsl x0, x1, x2
      {0xd50b'7420, {{"string_bytes", 64}}},           // dc zva, x0
  };
  for (const auto& [word, expected] : cases) {
    EventVector events;
    arm64_event_decoder()(bytes_of(word), true, events);
    EXPECT_EQ(rates_of(events), expected) << std::hex << word;
  }
}

TEST(Arm64, FindsCallsAndAddressesInCode) {
  const Architecture::Code& code = arm64_architecture().code;
  std::vector<std::uint64_t> targets;
  // bl .+16; nop; b .-8
  code.for_each_branch(code_of({0x9400'0004, 0xd503'201f, 0x17ff'fffe}), 0x1000,
                       [&](std::uint64_t target) { targets.push_back(target); });
  EXPECT_THAT(targets, testing::ElementsAre(0x1010, 0x1000));
  // adrp x0, two pages on; nop; add x0, x0, #0x120
  const std::string forming = code_of({0xd000'0000, 0xd503'201f, 0x9104'8000});
  EXPECT_TRUE(code.holds_address(forming, 0x1000, 0x3120));
  EXPECT_FALSE(code.holds_address(forming, 0x1000, 0x4120));
  EXPECT_FALSE(code.holds_address(forming, 0x1000, 0x3124));
}

}  // namespace
}  // namespace tracegate
