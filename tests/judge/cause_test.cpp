#include "judge/cause.h"

#include <gtest/gtest.h>

#include "model/stacks.h"

namespace tracegate {
namespace {

// Each function is called once, unless `calls` says otherwise.
Profile profile_with(const Costs& stacks, const Costs& calls = {}) {
  Profile profile = profile_of_stacks(stacks);
  profile.calls = calls;
  for (const auto& [stack, cost] : stacks) {
    for (const std::string& function : split(stack, ";")) {
      if (!function.ends_with(']')) profile.calls.try_emplace(function, 1);
    }
  }
  return profile;
}

// As a baseline keeps it.
Profile without_stacks(Profile profile) {
  profile.stacks.clear();
  return profile;
}

const Costs a_write{{"loop [w];entry", 50},
                    {"loop [w];entry;vfs_write", 50},
                    {"loop [w];entry;vfs_write;eventfd_write", 100}};

TEST(Cause, IsTheCallerOfANewHelper) {
  Costs delayed = a_write;
  delayed["loop [w];entry;vfs_write;eventfd_write;delay_tsc"] = 1000;
  const Cause cause = find_cause(profile_with(delayed), without_stacks(profile_with(a_write))).value();
  ASSERT_EQ(cause.calls.size(), 2);
  EXPECT_EQ(cause.calls[0].function, "eventfd_write");
  EXPECT_EQ(cause.calls[0].change(), 1000);
  EXPECT_EQ(cause.calls[1].function, "delay_tsc");
  EXPECT_EQ(cause.callers, (Strings{"vfs_write", "entry"}));

  const Cause back = find_cause(profile_with(a_write), without_stacks(profile_with(delayed))).value();
  EXPECT_EQ(back.calls.at(0).function, "eventfd_write");
  EXPECT_EQ(back.gone, Strings{"delay_tsc"});
}

TEST(Cause, IsTheCallerOfAFunctionThatIsCalledMoreOften) {
  Costs more = a_write;
  more["loop [w];entry;vfs_write;eventfd_write"] = 300;
  const Profile after = profile_with(more, {{"eventfd_write", 3}});
  EXPECT_EQ(find_cause(after, profile_with(a_write)).value().calls.at(0).function, "vfs_write");
}

TEST(Cause, IsTheEntryIfThereAreMoreFaults) {
  const auto faulting = [](double faults) {
    return profile_with(
        {{"loop [w];page_fault", 10 * faults}, {"loop [w];page_fault;handle_mm_fault", 90 * faults}},
        {{"page_fault", faults}, {"handle_mm_fault", faults}});
  };
  const Cause cause = find_cause(faulting(256), faulting(16)).value();
  EXPECT_EQ(cause.calls.at(0).function, "page_fault");
  EXPECT_EQ(cause.activity.at(0).function, "page faults");
  EXPECT_EQ(cause.activity.at(0).change(), 240);
}

TEST(Cause, NeedsAChangeAndCountedCalls) {
  EXPECT_FALSE(find_cause(profile_with(a_write), profile_with(a_write)));
  EXPECT_FALSE(find_cause(profile_with(a_write), profile_of_stacks({{"entry", 5}})));
}

}  // namespace
}  // namespace tracegate
