#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "model/documents.h"
#include "model/history_reader.h"
#include "model/messages.h"
#include "support/results.h"

namespace tracegate {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

Histogram histogram_of(std::initializer_list<std::uint64_t> values) {
  Histogram histogram;
  for (const std::uint64_t value : values) histogram.record(value);
  return histogram;
}

TEST(Histogram, KeepsSmallValuesExactAndLargeOnesWithinOneSixtyFourth) {
  const Histogram histogram = histogram_of({1030, 0, 127, 1039});
  ASSERT_EQ(histogram.buckets.size(), 3);
  EXPECT_EQ(histogram.buckets[0].high, 0);
  EXPECT_EQ(histogram.buckets[1].low, 127);
  EXPECT_EQ(histogram.buckets[1].high, 127);
  EXPECT_EQ(histogram.buckets[2].low, 1024);
  EXPECT_EQ(histogram.buckets[2].high, 1039);
  EXPECT_EQ(histogram.buckets[2].mean(), 1034.5);
}

TEST(Histogram, FindsPercentilesByRank) {
  Histogram histogram;
  for (std::uint64_t value = 1; value <= 100; ++value) histogram.record(value);
  EXPECT_EQ(histogram.percentile(0).low, 1);
  EXPECT_EQ(histogram.percentile(0.5).low, 50);
  EXPECT_EQ(histogram.percentile(0.99).low, 99);
  EXPECT_EQ(histogram.percentile(1).low, 100);
}

TEST(Histogram, SinceLeavesWhatWasAddedAndNoEmptyBucket) {
  const Histogram earlier = histogram_of({5, 7});
  Histogram later = earlier;
  later.add(histogram_of({7, 9}));
  const Histogram added = later.since(earlier);
  ASSERT_EQ(added.buckets.size(), 2);
  EXPECT_EQ(added.count(), 2);
  EXPECT_EQ(added.buckets[0].sum, 7);
  EXPECT_EQ(added.buckets[1].sum, 9);
}

TEST(Observation, AddsCountsAndKeepsTheWorstCounterState) {
  Observation total;
  total.add({.seen = 3, .lost = 1, .counters = {{"cycles", CounterState::multiplexed, 10, 0.5}}});
  total.add({.seen = 4,
             .counters = {{"cycles", CounterState::counted, 5}},
             .functions = {{"f", histogram_of({8})}}});
  EXPECT_EQ(total.seen, 7);
  EXPECT_EQ(total.lost, 1);
  EXPECT_EQ(total.counters[0].count, 15);
  EXPECT_EQ(total.counters[0].state, CounterState::multiplexed);
  EXPECT_EQ(total.counters[0].running_share, 0.5);
  EXPECT_EQ(total.functions["f"].count(), 1);
}

TEST(Observation, ASilentLayerBesideALatencyTracerStillLosesTheHarnessEvents) {
  Observation total{.seen = 25, .layers = {{.seen = 20, .is_of_peak = true}, {.seen = 5}}, .peak = 7};
  total.discount({.seen = 35, .layers = {{.seen = 30, .is_of_peak = true}, {.seen = 5}}, .peak = 9});
  EXPECT_EQ(total.layers[0].seen, 20U);
  EXPECT_EQ(total.layers[1].seen, 0U);
  EXPECT_EQ(total.seen, 20U);
}

TEST(Observation, KeepsATimersSamples) {
  Observation alone{.seen = 4, .follows_time = true};
  alone.discount({.seen = 9, .follows_time = true});
  EXPECT_EQ(alone.seen, 4);
  Observation stacked{.seen = 14, .layers = {{.seen = 4, .follows_time = true}, {.seen = 10}}};
  stacked.discount({.seen = 11, .layers = {{.seen = 9, .follows_time = true}, {.seen = 2}}});
  EXPECT_EQ(stacked.seen, 12);
}

TEST(Observation, DiscountsDownToZeroAndKeepsLoss) {
  Observation total{
      .seen = 3, .lost = 2, .counters = {{.name = "a", .count = 10}, {.name = "b", .count = 1}}};
  total.discount({.seen = 5, .lost = 2, .counters = {{.name = "a", .count = 4}, {.name = "b", .count = 2}}});
  EXPECT_EQ(total.seen, 0);
  EXPECT_EQ(total.lost, 2);
  EXPECT_EQ(total.counters[0].count, 6);
  EXPECT_EQ(total.counters[1].count, 0);
}

Result full_result() {
  Result result = made_up::result(made_up::guest("debian-6.12"), 652, 5741);
  result.verdict = Verdict::fail;
  result.strict = true;
  result.notes = {"a note"};
  Cell& cell = result.cells[1];
  cell.judgement.status = Status::fail;
  cell.judgement.reason = "overhead grew";
  cell.metrics["cost"] = {5741, 5740, 5742, "instructions/op", false};
  cell.judgement.changes["cost"] = {.baseline = 5671, .change = 0.0123, .tolerance = 0.01};
  cell.rules = {{0, {{"latency_p99", 0.1}}}, {0.25, 200, 150}, 1, 0.02, 0.03};
  cell.contents = {{"mine.bpf.o", "0011"}};
  cell.samples.latency = histogram_of({5700, 5800});
  cell.functions = {{"vfs_read", 10'000, 310.5, 300, 400}};
  cell.judgement.explanation = {{"some_function", 120, 190}, {"other", std::nullopt, 5}};
  cell.warnings = {"a warning"};
  made_up::add_counter(cell, "page-faults", 0.5, CounterState::multiplexed);
  made_up::add_counter(cell, "cycles", 0, CounterState::not_supported);
  return result;
}

TEST(Documents, AResultHasThePublicFields) {
  const json document = json::parse(result_to_json(full_result()));
  const json expected = json::parse(R"({
    "format": "tracegate-result", "version": 2, "verdict": "fail",
    "kernels": [{"label": "debian-6.12", "release": "6.12.122+deb12-amd64", "clock": "instructions"}],
    "cells": [{"tracer": "none", "events": {"expected": null}}, {
      "kernel": "debian-6.12", "scenario": "read", "tracer": "ebpf", "status": "fail", "reason": "overhead grew",
      "events": {"seen": 10000, "expected": 10000, "lost": 0},
      "metrics": {"cost": {"value": 5741, "low": 5740, "high": 5742, "unit": "instructions/op", "baseline": 5671},
                  "overhead": {"value": 5089}, "counter.page-faults": {"value": 0.5}},
      "counters": [{"state": "multiplexed"}, {"state": "not supported", "count": null}],
      "explanation": [{"function": "some_function", "before": 120, "after": 190}, {"before": null}]}]})")
                            .flatten();
  for (const auto& field : expected.items()) {
    EXPECT_EQ(document.at(json::json_pointer(field.key())), field.value()) << field.key();
  }
}

TEST(Documents, AResultSurvivesARoundTrip) {
  const std::string text = result_to_json(full_result());
  const Result read = result_from_json(text, "r.json");
  EXPECT_EQ(result_to_json(read), text);
  EXPECT_EQ(read.kernels[0].environment, full_result().kernels[0].environment);
  EXPECT_EQ(read.cells[1].rules.gate.tolerance, 0.0);
  EXPECT_EQ(read.cells[1].rules.max_overhead.instructions, 150.0);
  EXPECT_EQ(read.cells[1].samples.latency.count(), 2);
}

TEST(Documents, ABaselineSurvivesARoundTrip) {
  const std::string text = baseline_to_json(made_up::baselines_of(full_result())[0]);
  const Baseline read = baseline_from_json(text, "b.json");
  EXPECT_EQ(baseline_to_json(read), text);
  EXPECT_EQ(read.cells[1].contents.at("mine.bpf.o"), "0011");
}

TEST(Documents, BytesThatAreNotUtf8AreReplaced) {
  Result result = made_up::result();
  result.cells[0].judgement.reason = "bad \xff byte";
  EXPECT_EQ(result_from_json(result_to_json(result), "r.json").cells[0].judgement.reason, "bad \uFFFD byte");
}

void expect_refused(const std::string& text, const std::string& why) {
  EXPECT_THAT([&] { result_from_json(text, "r.json"); },
              ThrowsMessage<InputError>(AllOf(StartsWith("r.json: "), HasSubstr(why))));
}

std::string result_with(const std::string& pointer, const json& value) {
  json document = json::parse(result_to_json(made_up::result()));
  document[json::json_pointer(pointer)] = value;
  return document.dump();
}

TEST(Documents, RefusesDamagedText) {
  expect_refused("", "parse error");
  expect_refused(result_to_json(made_up::result()).substr(0, 500), "parse error");
  expect_refused("[]", "expected an object");
  expect_refused(result_with("/cells/0/status", "fine"), "cells: status: unknown value 'fine'");
  expect_refused(result_with("/cells/0/events/seen", -1), "expected a count");
  expect_refused(result_with("/cells/0/events", json::object()), "'seen' is missing");
}

TEST(Documents, RefusesOtherAndNewerFormats) {
  expect_refused("{}", "'format' is missing");
  expect_refused(baseline_to_json(made_up::baselines_of(made_up::result())[0]), "is 'tracegate-baseline'");
  expect_refused(result_with("/version", 3), "upgrade tracegate");
  EXPECT_THROW(baseline_from_json(result_to_json(made_up::result()), "b.json"), InputError);
}

TEST(Documents, RefusesInconsistentContents) {
  expect_refused(result_with("/cells/0/kernel", "other"), "no kernel labelled 'other'");
  expect_refused(result_with("/cells/0/scenario", "../up"), "not a valid name");
  expect_refused(result_with("/cells/1/tracer", "none"), "is there twice");
  expect_refused(result_with("/cells/0/metrics", json::object()), "has no cost");
}

TEST(Skimmer, TellsAPlantedSlowdownFromARealOne) {
  Result result = made_up::result();
  result.cells[0].planted = 0.25;
  const TempFolder temp;
  write_file_atomically(temp.path() / "r.json", result_to_json(result));
  const Result skimmed = ResultSkimmer().skim(temp.path() / "r.json").value();
  EXPECT_EQ(skimmed.cells.at(0).planted, 0.25);
  EXPECT_EQ(skimmed.cells.at(1).planted, std::nullopt);
}

TEST(Requests, KeepACgroupThatHasNoSettings) {
  Request request{.measure = MeasureRequest()};
  request.measure->workload.surroundings.cgroup.emplace();
  EXPECT_TRUE(request_from_json(request_to_json(request)).measure.value().workload.surroundings.cgroup);
}

}  // namespace
}  // namespace tracegate
