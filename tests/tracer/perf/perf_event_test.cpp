#include "tracer/perf/perf_event.h"

#include <gmock/gmock.h>
#include <linux/perf_event.h>

namespace tracegate {
namespace {

std::pair<std::uint32_t, std::uint64_t> code_of(std::string_view name) {
  const PerfEvent event = parse_perf_event(name).value();
  return {event.type, event.config};
}

TEST(PerfEvents, NamesHaveTheKernelsNumbers) {
  using testing::Pair;
  EXPECT_THAT(code_of("page-faults"), Pair(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS));
  EXPECT_THAT(code_of("cs"), Pair(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES));
  EXPECT_THAT(code_of("major-faults"), Pair(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ));
  EXPECT_THAT(code_of("cgroup-switches"), Pair(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES));
  EXPECT_THAT(code_of("branch-misses"), Pair(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES));
  EXPECT_THAT(code_of("ref-cycles"), Pair(PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES));
  EXPECT_THAT(code_of("L1-dcache-loads"), Pair(PERF_TYPE_HW_CACHE, 0));
  EXPECT_THAT(code_of("dTLB-store-misses"), Pair(PERF_TYPE_HW_CACHE, 0x10103));
  EXPECT_FALSE(parse_perf_event("read"));
  EXPECT_THAT(code_of("r00c0"), Pair(PERF_TYPE_RAW, 0xc0));
}

TEST(PerfEvents, TheKernelSideCountsUnlessAModifierSaysOtherwise) {
  const auto sides = [](std::string_view name) {
    const PerfEvent event = parse_perf_event(name).value();
    return std::string(event.user ? "u" : "") + (event.kernel ? "k" : "");
  };
  EXPECT_EQ(sides("cycles"), "uk");
  EXPECT_EQ(sides("cycles:u"), "u");
  EXPECT_EQ(sides("r00c0:k"), "k");
}

TEST(PerfEvents, OtherWordsAreNoEvents) {
  for (const char* name : {"", "r", "reads", "cycles:x", ":u", "sched:sched_switch", "r11112222333344445"}) {
    EXPECT_FALSE(parse_perf_event(name)) << name;
  }
}

TEST(HybridCpu, AHardwareEventIsOpenedOnEachKindOfCore) {
  const TempFolder pmus;
  const auto add = [&](const char* pmu, const char* type, const char* file, const char* cpus) {
    write_file_atomically(pmus.path() / pmu / "type", type);
    write_file_atomically(pmus.path() / pmu / file, cpus);
  };
  const PerfEvent cycles = parse_perf_event("cycles").value();
  add("cpu_core", "4\n", "cpus", "0-1\n");
  add("uncore_imc", "20\n", "cpumask", "0\n");
  ASSERT_EQ(on_each_kind_of_core(cycles, pmus.path()).size(), 1);

  add("cpu_atom", "10\n", "cpus", "2-3\n");
  const std::vector<CoreEvent> kinds = on_each_kind_of_core(cycles, pmus.path());
  ASSERT_EQ(kinds.size(), 2);
  EXPECT_EQ(kinds[0].event.config, std::uint64_t{10} << 32);
  EXPECT_THAT(kinds[0].cpus, testing::ElementsAre(2, 3));
  EXPECT_EQ(kinds[1].event.config, std::uint64_t{4} << 32);
  EXPECT_EQ(on_each_kind_of_core(parse_perf_event("cs").value(), pmus.path()).size(), 1);
}

}  // namespace
}  // namespace tracegate
