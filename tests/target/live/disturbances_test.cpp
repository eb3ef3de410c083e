#include "target/live/disturbances.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tracegate {
namespace {

// CPU 1 runs the workloads, and shares its core with CPU 0.
class Disturbances : public testing::Test {
 protected:
  void SetUp() override {
    put("sys/devices/system/cpu/cpu1/topology/thread_siblings_list", "0-1\n");
    put("sys/devices/system/cpu/cpu1/cpufreq/scaling_governor", "performance\n");
    put("sys/kernel/tracing/current_tracer", "nop\n");
    put("proc/stat", "cpu0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0\n");
  }

  void put(const char* file, const std::string& text) const {
    write_file_atomically(root_.path() / file, text);
  }

  // `ticks` is /proc/stat at the end.
  Strings found(const char* ticks = "cpu0 0 0 0 100 0 0 0 0\ncpu1 100 0 0 0 0 0 0 0\n") const {
    const DisturbanceWatch watch(1, root_.path());
    put("proc/stat", ticks);
    Strings messages;
    for (const Disturbance& one : watch.found())
      messages.push_back(one.message + "; " + std::string(one.remedy()));
    return messages;
  }

  static auto tells(const char* what, const char* remedy) {
    return testing::AllOf(testing::HasSubstr(what), testing::HasSubstr(remedy));
  }

 private:
  TempFolder root_;
};

TEST_F(Disturbances, AQuietMachineHasNone) {
  EXPECT_THAT(found(), testing::IsEmpty());
}

TEST_F(Disturbances, SettingsAreNamedWithTheirRemedies) {
  put("sys/devices/system/cpu/cpu1/cpufreq/scaling_governor", "powersave\n");
  put("sys/devices/system/cpu/intel_pstate/no_turbo", "0\n");
  put("sys/kernel/tracing/instances/theirs/set_event", "sched:sched_switch\n");
  EXPECT_THAT(found(),
              testing::ElementsAre(tells("'powersave'", "cpupower"), tells("turbo is on", "no_turbo"),
                                   tells("sched:sched_switch in the instance theirs", "wait until")));
}

TEST_F(Disturbances, StealLoadAndABusySiblingAreMeasured) {
  EXPECT_THAT(
      found("cpu0 80 0 0 20 0 0 0 0\ncpu1 90 0 0 0 0 0 0 10\n"),
      testing::ElementsAre(tells("took 10% of CPU 1", "dedicated"), tells("0.7 of the 2 CPUs", "cpuset"),
                           tells("CPU 0, which was busy 80%", "smt/control")));
}

}  // namespace
}  // namespace tracegate
