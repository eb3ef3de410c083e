// Reading what guests say.

#include "target/target.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "target/guest/qemu.h"
#include "target/reply_reader.h"

namespace tracegate {
namespace {

TEST(CrashHeadline, IsTheOopsAndNotThePanicThatFollows) {
  const std::string panic = "[    2.1] Kernel panic - not syncing: Fatal exception\r\n";
  EXPECT_EQ(crash_headline("[    1.0] hello\r\n" + panic), "Kernel panic - not syncing: Fatal exception");
  EXPECT_EQ(crash_headline("[    2.0] BUG: kernel NULL pointer dereference\r\n" + panic),
            "BUG: kernel NULL pointer dereference");
  EXPECT_EQ(crash_headline("[    1.0] hello\r\n"), "");
}

TEST(Replies, AreJoinedFromPartsHoweverTheyArrive) {
  const std::string stream = reply_to_json({.environment = Environment{.release = "6.99"}}) + "\n" +
                             reply_to_json({.outcome = Outcome::measured, .exit_status = 7}) + "\n";
  ReplyReader reader;
  for (const char& byte : stream) {
    EXPECT_FALSE(reader.complete());
    reader.feed({&byte, 1});
  }
  ASSERT_TRUE(reader.complete());
  EXPECT_EQ(reader.reply().environment.value().release, "6.99");
  EXPECT_EQ(reader.reply().exit_status, 7);
}

TEST(Replies, ADeathIsACrashOnlyUnderTheWorkload) {
  const auto outcome = [](bool under_workload, bool died) {
    ReplyReader reader;
    reader.feed(reply_to_json({.under_workload = under_workload}) + "\n");
    return reader.end_with("why", died).outcome;
  };
  EXPECT_EQ(outcome(true, true), Outcome::crashed);
  EXPECT_EQ(outcome(true, false), Outcome::error);
  EXPECT_EQ(outcome(false, true), Outcome::error);
}

TEST(Replies, NonsenseAndEndlessLinesAreRefused) {
  EXPECT_THROW(ReplyReader().feed("not JSON\n"), Error);
  EXPECT_THROW(ReplyReader().feed("{\"outcome\": 5}\n"), Error);
  EXPECT_THROW(ReplyReader().feed(std::string(std::size_t{65} << 20, ' ')), Error);
}

}  // namespace
}  // namespace tracegate
