#include "judge/fixture.h"

namespace tracegate {
namespace {

class GatingResources : public Judging {
 protected:
  GatingResources() {
    for (Result* side : {&before, &now}) {
      share(side->cells[0], {});
      use_memory(side->cells[0], {{"task_struct", {4000, 0, "copy_process"}}});
    }
  }

  static void share(Cell& cell, const std::vector<SharedLine>& lines) {
    cell.shared_lines = lines;
    double transfers = 0;
    for (const SharedLine& line : lines) transfers += line.transfers;
    cell.metrics[metric::line_transfers] = made_up::figure(transfers, "transfers/op");
  }
  static void use_memory(Cell& cell, const std::map<std::string, PoolUse>& pools) {
    cell.memory = {256, pools};
    cell.metrics[metric::memory_allocated] =
        made_up::figure(cell.memory->total(&PoolUse::allocated), "bytes/op");
    cell.metrics[metric::memory_retained] =
        made_up::figure(cell.memory->total(&PoolUse::retained), "bytes/op");
  }
  void save_instructions() {
    for (const char* name : {metric::cost, metric::latency_p50}) set(control(), name, 900);
  }

  const SharedLine counter{{"nr_files"}, 2, false, {"alloc_empty_file", "__fput"}};
};

TEST_F(GatingResources, TradingInstructionsForASharedLineFails) {
  save_instructions();
  share(control(), {counter});
  EXPECT_EQ(judged(control()),
            "fail: line_transfers grew by 2 transfers/op from 0; tolerance 0.5 transfers/op\n"
            "+2 on nr_files, true sharing: written by alloc_empty_file, __fput");
}

TEST_F(GatingResources, NorIsThatAnImprovementWithinTheTolerance) {
  const SharedLine lock{{"slab cache mm_struct", 8, {"mmap_lock"}, true}, 100};
  share(before.cells[0], {lock});
  share(control(), {lock, {{"slab cache cred"}, 2, true}});
  save_instructions();
  EXPECT_EQ(judged(control()), "pass");
  EXPECT_FALSE(control().judgement.improved);
}

TEST_F(GatingResources, ANewSharedVariableDoesNotHideInALargeTotal) {
  const SharedLine lock{{"slab cache mm_struct", 8, {"mmap_lock"}, true}, 600};
  const SharedLine tasks{{"nr_threads, total_forks"}, 3};
  share(before.cells[0], {lock, tasks});
  share(control(), {lock, tasks, counter});
  EXPECT_EQ(judged(control()),
            "fail: line_transfers grew on data that was not shared\n"
            "+2 on nr_files, true sharing: written by alloc_empty_file, __fput");
  // Neither another layout nor another name is new sharing.
  share(control(), {lock, {{"nr_threads"}, 2}, {{"total_forks"}, 2}});
  EXPECT_EQ(judged(control()), "pass");
  share(control(), {lock, {{"thread_count"}, 3}});
  EXPECT_EQ(judged(control()), "pass");
}

TEST_F(GatingResources, NorDoesANewWriterOfASharedObject) {
  const SharedLine lock{{"slab cache mm_struct", 8}, 30, false, {"down_write"}};
  share(before.cells[0], {lock});
  share(control(), {lock, {{"slab cache mm_struct", 64}, 2, false, {"down_write"}}});
  EXPECT_EQ(judged(control()), "pass");
  share(control(), {lock, {{"slab cache mm_struct", 64}, 2, false, {"count_faults"}}});
  EXPECT_THAT(judged(control()), testing::EndsWith("true sharing: written by count_faults"));
  control().metrics[metric::line_transfers].noise = {0.6, 20};
  EXPECT_THAT(judged(control()), testing::Not(testing::StartsWith("fail")));
}

TEST_F(GatingResources, AnOutsideReaderMayShareTwiceAsMuchByChanceButNoNewVariable) {
  const auto trace_with = [&](const char* type) {
    for (Result* side : {&before, &now}) {
      side->cells[1].setup["tracer.type"] = type;
      side->cells[1].metrics[metric::consumer_cost] = made_up::figure(50, "instructions/op");
    }
  };
  Cell& cell = now.cells[1];
  const SharedLine lock{{"slab cache task_struct", 8, {"pi_lock"}, true}, 6};
  share(before.cells[1], {lock});
  share(cell, {lock, {{"vmalloc memory"}, 7, false, {"pollwake"}}});
  trace_with("ebpf");
  EXPECT_THAT(judged(cell), testing::StartsWith("fail: line_transfers grew by 7"));
  trace_with("perf-trace");
  EXPECT_EQ(judged(cell), "pass");
  share(cell, {lock, counter});
  EXPECT_THAT(judged(cell), testing::StartsWith("fail: line_transfers grew on data that was not shared"));
}

TEST_F(GatingResources, ALeakNamesItsCacheAndAllocator) {
  use_memory(control(), {{"task_struct", {4000}}, {"kmalloc-32", {32, 32, "other", "copy_mm"}}});
  EXPECT_EQ(judged(control()),
            "fail: memory_retained grew by 32 bytes/op from 0; tolerance 8 bytes/op\n"
            "+32 bytes in kmalloc-32, allocated by copy_mm");
}

TEST_F(GatingResources, ALargerObjectNamesItsCache) {
  use_memory(control(), {{"task_struct", {8000, 0, "copy_process"}}});
  EXPECT_THAT(judged(control()),
              testing::EndsWith("\n+4,000 bytes in task_struct, allocated by copy_process"));
}

TEST_F(GatingResources, WhatOnlyOneSideCountedIsNoPass) {
  control().metrics.erase(metric::line_transfers);
  EXPECT_THAT(judged(control()), testing::StartsWith("inconclusive: line_transfers cannot be judged"));
}

TEST_F(GatingResources, AScenariosOwnMetricOfThatNameKeepsItsGate) {
  for (Result* side : {&before, &now}) {
    side->cells[0].setup["workload.metrics.ipis"] = "regex";
    side->cells[0].metrics[metric::ipis] = made_up::figure(1, "");
  }
  set(control(), metric::ipis, 1.05);
  EXPECT_THAT(judged(control()), testing::StartsWith("fail: ipis grew by 0.05"));
}

}  // namespace
}  // namespace tracegate
