#include <gmock/gmock.h>

#include "arch/architecture.h"
#include "arch/instructions.h"

namespace tracegate {
namespace {

using namespace std::string_view_literals;
using Kind = Transfer::Kind;

TEST(X86, TellsWhereAnInstructionLeads) {
  const auto decode = [](const std::vector<std::uint8_t>& bytes) { return decode_transfer(bytes, 0x1000); };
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

TEST(X86, FindsBranchesWithoutDecoding) {
  std::vector<std::uint64_t> targets;
  architecture().code.for_each_branch("\x90\xe8\x10\0\0\0\x0f\x84\xf4\xff\xff\xff"sv, 0x1000,
                                      [&](std::uint64_t target) { targets.push_back(target); });
  EXPECT_THAT(targets, testing::ElementsAre(0x1016, 0x1000));
  EXPECT_TRUE(architecture().code.has_short_jump_to("\xeb\x01\x90\x90", 3));
  EXPECT_FALSE(architecture().code.has_short_jump_to("\xeb\x01\x90\x90", 2));
}

}  // namespace
}  // namespace tracegate
