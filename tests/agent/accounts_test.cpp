#include "agent/accounts.h"

#include <gmock/gmock.h>

namespace tracegate {
namespace {

TEST(Ticks, AreTakenOffOnlyForTheBusyShareOfARound) {
  EXPECT_EQ(ticks_taken({.executed = 8e6, .elapsed = 8e6, .ticks = 2}), 2);
  EXPECT_EQ(ticks_taken({.executed = 2e6, .elapsed = 8e6, .ticks = 2}), 0.5);
  EXPECT_EQ(ticks_taken({.executed = 9e6, .elapsed = 8e6, .ticks = 2}), 2);
}

TEST(DeferredWork, IsPhasedInAboveHousekeeping) {
  const RoundAccounts empty{{1000}, {5000}};
  const auto cost_with = [&](double deferred) {
    return net_cost({{101'000}, {5000 + deferred}}, empty).instructions;
  };
  EXPECT_EQ(cost_with(-2000), 100'000);
  EXPECT_EQ(cost_with(30'000), 100'000);
  EXPECT_EQ(cost_with(45'000), 122'500);
  EXPECT_EQ(cost_with(60'000), 160'000);
}

TEST(Accounts, KeepTheirWindowsInStep) {
  const Account cost = net_cost({{9000, {{2, false, 1}}}, {50'000, {{3, false, 1}}}},
                                {{1000, {{0, false, 1}}}, {5000, {{1, false, 1}}}});
  const std::array by_window{1000, 5000, 9000, 50'000};
  double sum = 0;
  for (const WindowWeight& part : cost.windows) sum += part.weight * by_window.at(part.window);
  EXPECT_EQ(cost.instructions, 30'500);
  EXPECT_EQ(sum, cost.instructions);
}

TEST(Rounds, GoOnWhileTheMeanIsUnsureAndTheBudgetLasts) {
  const Workload single{.builtin = "read"};
  const std::vector<double> noisy{100, 110, 90, 105, 95};
  EXPECT_TRUE(needs_more({100, 100, 100, 100}, 1e12, single));
  EXPECT_FALSE(needs_more({100, 100, 100.1, 100, 100}, 0, single));
  EXPECT_TRUE(needs_more(noisy, 70e6, single));
  EXPECT_FALSE(needs_more(noisy, 90e6, single));
  EXPECT_TRUE(needs_more(noisy, 90e6, {.builtin = "read", .cpus = 2}));
}

}  // namespace
}  // namespace tracegate
