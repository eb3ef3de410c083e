// The samples were written by real runs, and stand for the files that users keep: never regenerate them.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "model/documents.h"

namespace tracegate {
namespace {

std::string sample_of(const std::string& name) {
  return read_file(SOURCE_DIR "/tests/model/samples/" + name + ".json");
}

// A later format may add to what a sample holds, but not drop or change it, except where it is migrated.
void expect_nothing_lost(const std::string& sample, const std::string& rewritten,
                         const Strings& migrated = {}) {
  using nlohmann::json;
  for (const json& step : json::diff(json::parse(sample), json::parse(rewritten))) {
    const auto is_it = [&](const std::string& pattern) { return matches_glob(step["path"], pattern); };
    const bool is_migrated =
        step["op"] == "replace" && (step["path"] == "/version" || std::ranges::any_of(migrated, is_it));
    EXPECT_TRUE(step["op"] == "add" || is_migrated) << step;
  }
}

TEST(StoredFiles, AResultOfVersion1OpensWholeWithItsOverheadsChangeAsAShareOfItself) {
  const std::string sample = sample_of("result-1");
  const Result result = result_from_json(sample, "the sample");
  expect_nothing_lost(sample, result_to_json(result), {"*/overhead/change", "*/overhead/tolerance"});
  const Cell& cell = result.cells.at(2);
  const MetricChange overhead = cell.judgement.of(metric::overhead);
  const double before = overhead.baseline.value_or(0);
  EXPECT_NEAR(overhead.change.value_or(0), cell.metrics.at(metric::overhead).value / before - 1, 1e-8);
  EXPECT_NEAR(overhead.tolerance.value_or(0) * before,
              cell.judgement.of(metric::cost).baseline.value_or(0) / 50, 1e-6);
}

TEST(StoredFiles, AResultOfVersion2OpensWhole) {
  const std::string sample = sample_of("result-2");
  expect_nothing_lost(sample, result_to_json(result_from_json(sample, "the sample")));
}

TEST(StoredFiles, BaselinesAndValidationsOfEachVersionOpenWhole) {
  for (const std::string version : {"1", "2"}) {
    const std::string baseline = sample_of("baseline-" + version);
    expect_nothing_lost(baseline, baseline_to_json(baseline_from_json(baseline, version)));
    const std::string validation = sample_of("validation-" + version);
    expect_nothing_lost(validation, validation_to_json(validation_from_json(validation, version)));
  }
}

}  // namespace
}  // namespace tracegate
