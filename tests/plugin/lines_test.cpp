// The QEMU plugin's count of cache lines and its reading, on two made-up CPUs.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "plugin/line_counter.h"
#include "target/guest/counted_sharing.h"

namespace tracegate {
namespace {

class MadeUpCpus : public testing::Test {
 protected:
  static constexpr std::uint64_t code = 0xffff'ffff'8100'0000;
  static constexpr std::uint64_t timer = code + 0x200;
  static constexpr std::uint64_t grace_period = code + 0x400;
  static constexpr std::uint64_t data = 0xffff'ffff'8200'0000;
  static constexpr std::uint64_t device = 0xffff'ffff'ff5f'c000;
  static constexpr unsigned operations = 1000;

  void run_block(unsigned cpu, std::uint64_t address, Transfer exit = {}) {
    plugin::Block& block = blocks_[address];
    block.record.address = address;
    block.exit = exit;
    counter_.enter(cpus_.at(cpu), block);
  }
  void touch(unsigned cpu, std::uint64_t address, bool is_store) {
    // Each CPU runs a process that has its own place for one page.
    counter_.access(cpus_.at(cpu), cpu, {address, 8, is_store}, [&] {
      return address == device ? plugin::LineCounter::not_memory : 0x5000 + address % 4096;
    });
  }
  void increment(unsigned cpu, std::uint64_t address) {
    run_block(cpu, code);
    touch(cpu, address, false);
    touch(cpu, address, true);
  }
  // The CPUs share the operations of a round, in so many turns.
  void run_round(unsigned turns, const std::function<void(unsigned cpu)>& operation) {
    for (unsigned i = 0; i < operations; ++i) operation(i * turns / operations % 2);
    rounds_.push_back({{static_cast<std::uint32_t>(rounds_.size()), false, 1.0 / operations}});
    counter_.close_window(rounds_.back()[0].window, output_);
  }
  CountedSharing counted(bool keeps_its_memory = true) {
    const PluginRecords records(output_.text());
    Strings functions;
    for (const plugin::BlockRecord& block : records.blocks)
      functions.emplace_back(block.address == code           ? "count"
                             : block.address == grace_period ? "rcu_gp_init"
                                                             : "look");
    return count_sharing(records, rounds_, functions,
                         {{data, {"counter"}}, {data + 2048, {"in_lookup_hashtable"}}}, keeps_its_memory);
  }

 private:
  plugin::LineCounter counter_{timer};
  std::array<plugin::LineCounter::Cpu, 2> cpus_;
  std::map<std::uint64_t, plugin::Block> blocks_;
  plugin::Output output_;
  std::vector<Windows> rounds_;
};

TEST_F(MadeUpCpus, ASharedCounterMovesOnceForEachCallWhateverTheTurns) {
  for (const unsigned turns : {2, 10, 1000}) run_round(turns, [&](unsigned cpu) { increment(cpu, data); });
  const CountedSharing sharing = counted();
  EXPECT_THAT(sharing.transfers, testing::ElementsAre(1, 1, 1));
  ASSERT_EQ(sharing.lines.size(), 1);
  EXPECT_EQ(sharing.lines[0].name.data, "counter");
  EXPECT_STREQ(kind_of_sharing(sharing.lines[0]), "true sharing");
  EXPECT_EQ(sharing.lines[0].writers, Strings{"count"});
}

TEST_F(MadeUpCpus, TwoWordsCountAlikeWhereverALineEnds) {
  for (const std::uint64_t first : {data + 56, data + 56, data + 48}) {
    run_round(4, [&](unsigned cpu) {
      increment(cpu, first);
      touch(cpu, first + 8, true);
    });
  }
  EXPECT_THAT(counted().transfers, testing::Each(2));
}

TEST_F(MadeUpCpus, NeighboursShareFalsely) {
  run_round(4, [&](unsigned cpu) {
    if (cpu == 0) return increment(cpu, data);
    run_block(cpu, code + 0x100);
    touch(cpu, data + 8, false);
  });
  const SharedLine line = counted().lines.at(0);
  EXPECT_TRUE(line.is_false_sharing);
  EXPECT_EQ(line.transfers, 0.5);
  EXPECT_EQ(line.readers, Strings{"look"});
}

TEST_F(MadeUpCpus, OwnLinesReadsDevicesAndTicksMoveNothing) {
  run_round(4, [&](unsigned cpu) {
    increment(cpu, data + 64UL * (1 + cpu));
    touch(cpu, data, false);
    increment(cpu, device);
    run_block(cpu, timer);
    increment(cpu, data + 1024);
    run_block(cpu, code + 0x300, {Transfer::Kind::trap_return, true});
  });
  EXPECT_THAT(counted().transfers, testing::ElementsAre(0));
}

TEST_F(MadeUpCpus, KeysThatMeetInAHashTableAreChance) {
  run_round(4, [&](unsigned cpu) {
    increment(cpu, data);
    increment(cpu, data + 2048);
  });
  EXPECT_THAT(counted().transfers, testing::ElementsAre(1));
}

TEST_F(MadeUpCpus, SoAreTheMovesOfTheThreadThatRunsGracePeriods) {
  run_round(4, [&](unsigned cpu) {
    increment(cpu, data);
    run_block(cpu, grace_period);
    touch(cpu, data + 512, true);
  });
  EXPECT_THAT(counted().transfers, testing::ElementsAre(1));
}

TEST_F(MadeUpCpus, UserMemoryGoesByItsPhysicalAddress) {
  run_round(4, [&](unsigned cpu) { increment(cpu, 0x10'0000UL * (cpu + 1)); });
  EXPECT_EQ(counted().lines.at(0).name.data, "user memory");
}

TEST_F(MadeUpCpus, MemoryThatPassesOnceFromOneCpuToTheOtherIsNotShared) {
  for (unsigned round = 0; round < 3; ++round)
    run_round(2, [&](unsigned cpu) { increment(cpu, data + 64UL * round); });
  EXPECT_THAT(counted(false).transfers, testing::Each(0));
}

TEST_F(MadeUpCpus, ACommandsLinesLieElsewhereInEachRun) {
  for (unsigned round = 0; round < 3; ++round)
    run_round(4, [&](unsigned cpu) { increment(cpu, data + 64UL * round); });
  EXPECT_THAT(counted(false).transfers, testing::Each(1));
}

}  // namespace
}  // namespace tracegate
