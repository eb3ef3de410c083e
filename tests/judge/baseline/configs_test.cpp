// Kernel configs in results, baselines and notes; and what a result tells a bisection.

#include <gmock/gmock.h>

#include "judge/baseline/baseline_store.h"
#include "judge/baseline/differences.h"
#include "judge/bisection.h"
#include "judge/judge.h"
#include "model/config_text.h"
#include "model/documents.h"
#include "support/results.h"

namespace tracegate {
namespace {

using made_up::add_scenario;
using made_up::at;
using made_up::set_unmeasured;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

KernelRun built_with(std::string_view text, const std::string& label = "k") {
  KernelRun kernel = made_up::guest(label);
  kernel.config = parse_config(text);
  kernel.environment.config_hash = hash_config(kernel.config);
  return kernel;
}

const KernelRun old_kernel = built_with("CONFIG_HZ=250\n# CONFIG_SLOW is not set\nCONFIG_NET=y\n");
const KernelRun new_kernel = built_with("CONFIG_HZ=1000\nCONFIG_SLOW=y\nCONFIG_NET=m\n");
constexpr const char* note = "k: config: HZ is 1000, was 250; NET is m, was y; SLOW is y, was not set";

TEST(Configs, SurviveAResultFileInFewLines) {
  const Result result = made_up::result(built_with("CONFIG_B=y\nCONFIG_A=y\nCONFIG_C=m\nCONFIG_D=\"y z\"\n"));
  const std::string json = result_to_json(result);
  EXPECT_THAT(json, HasSubstr(R"("y": "A B")"));
  EXPECT_EQ(result_from_json(json, "json").kernels[0].config, result.kernels[0].config);
}

TEST(Configs, DifferencesPutBuiltInOptionsFirstAndCountTheRest) {
  KernelConfig now{{"CONFIG_ZRAM", "y"}, {"CONFIG_HAVE_X", "y"}};
  for (char letter = 'A'; letter < 'U'; ++letter) now[std::string("CONFIG_") + letter] = "m";
  EXPECT_THAT(
      config_differences(now, {}),
      ElementsAre(AllOf(StartsWith("config: ZRAM is y, was not set; HAVE_X is y, was not set; A is m"),
                        EndsWith("J is m, was not set; and 10 more"))));
}

TEST(Configs, DifferencesLeaveOutTheToolchain) {
  const KernelConfig before = parse_config("CONFIG_CC_VERSION_TEXT=\"gcc 12\"\nCONFIG_GCC_VERSION=120200\n");
  const KernelConfig now = parse_config(
      "CONFIG_CC_VERSION_TEXT=\"gcc 14\"\nCONFIG_CC_HAS_COUNTED_BY=y\nCONFIG_CC_OPTIMIZE_FOR_SIZE=y\n");
  EXPECT_THAT(config_differences(now, before),
              ElementsAre("config: CC_OPTIMIZE_FOR_SIZE is y, was not set",
                          "the kernel's compiler is \"gcc 14\", was \"gcc 12\""));
  EXPECT_THAT(config_differences(parse_config("CONFIG_CC_VERSION_TEXT=\"x86_64-gcc 12\""), before),
              IsEmpty());
}

TEST(Configs, AreComparedWithAnOlderResultOrAReferenceKernel) {
  const auto notes = [](const KernelRun& before) {
    return compare(made_up::result(before), made_up::result(new_kernel), "old", false).notes;
  };
  EXPECT_THAT(notes(old_kernel), ElementsAre(note));
  EXPECT_THAT(notes(new_kernel), IsEmpty());
  EXPECT_THAT(notes(built_with("")), IsEmpty());

  Result result = made_up::result(new_kernel);
  KernelRun reference = old_kernel;
  reference.label = "reference";
  reference.is_reference = true;
  add_scenario(result, reference, "read", 1000, {{"ebpf", 2000}});
  judge_against_reference(result, false);
  EXPECT_THAT(result.notes, ElementsAre(note));
}

TEST(Configs, AreStoredOnceAndForAsLongAsABaselineNamesThem) {
  const TempFolder temp;
  const BaselineStore store(temp.path());
  const fs::path configs = temp.path() / "k/configs";
  const auto save = [&](const KernelRun& kernel, const Strings& scenarios) {
    Result result;
    for (const std::string& scenario : scenarios)
      add_scenario(result, kernel, scenario, 1000, {{"ebpf", 2000}});
    store.save(result);
  };
  const auto notes = [&] {
    Result result = made_up::result(new_kernel);
    judge(result, {.baselines = store.load_all(), .configs = store.configs_of(store.load_all())}, false);
    return result.notes;
  };

  save(old_kernel, {"read", "open"});
  ASSERT_THAT(list_folder(configs), SizeIs(1));
  const fs::path file = list_folder(configs)[0];
  EXPECT_EQ(read_file(file), "CONFIG_HZ=250\nCONFIG_NET=y\n");
  EXPECT_THAT(notes(), testing::Contains(note));
  write_file_atomically(file, "CONFIG_HZ=100\n");
  EXPECT_THAT(notes(), testing::Contains("k: config differs, but its options were not kept"));

  write_file_atomically(configs / "mine.config", "");
  save(new_kernel, {"open"});
  EXPECT_THAT(list_folder(configs), SizeIs(3));
  save(new_kernel, {"read"});
  EXPECT_THAT(list_folder(configs), AllOf(SizeIs(2), testing::Not(testing::Contains(file))));
}

class Bisection : public testing::Test {
 protected:
  using enum BisectStep::Answer;

  BisectStep::Answer answer(bool counts_suffice = false) {
    judge(result, references, false);
    return bisect_step(result, counts_suffice).answer;
  }

  Result result = made_up::result();
  References references{.baselines = made_up::baselines_of(result), .expected = true};
};

TEST_F(Bisection, ARegressionOrACrashIsBad) {
  EXPECT_EQ(answer(), good);
  result = made_up::result(made_up::guest("k"), 1100, 2100);
  EXPECT_EQ(answer(), bad);
  set_unmeasured(at(result, "k/read/ebpf"), Outcome::error, "cannot attach");
  EXPECT_EQ(answer(), bad);
  result = made_up::result();
  set_unmeasured(at(result, "k/read/none"), Outcome::crashed, "panic");
  at(result, "k/read/ebpf").metrics.erase(metric::overhead);
  EXPECT_EQ(answer(), bad);
}

TEST_F(Bisection, AnErrorOrAnInconclusiveCellIsSkipped) {
  at(result, "k/read/none").metrics[metric::latency_p50].noise = {100, 4};
  EXPECT_EQ(answer(), skip);
  result = made_up::result();
  set_unmeasured(at(result, "k/read/ebpf"), Outcome::error, "cannot attach");
  EXPECT_EQ(answer(), skip);
}

TEST_F(Bisection, NothingToJudgeByStopsIt) {
  at(result, "k/read/ebpf").setup["tracer.attach"] = "stale";
  EXPECT_EQ(answer(), abort);
  references.baselines.clear();
  EXPECT_EQ(answer(), abort);
  references.expected = false;
  EXPECT_EQ(answer(), abort);
  EXPECT_EQ(answer(true), good);
  at(result, "k/read/ebpf").rules.max_overhead = {.instructions = 5000};
  EXPECT_EQ(answer(), good);
}

TEST_F(Bisection, AnErrorOnTheReferenceKernelStopsIt) {
  KernelRun reference = made_up::guest("reference");
  reference.is_reference = true;
  add_scenario(result, reference, "read", 1000, {{"ebpf", 2000}});
  set_unmeasured(at(result, "reference/read/ebpf"), Outcome::error, "cannot attach");
  judge_against_reference(result, false);
  EXPECT_EQ(bisect_step(result, false).answer, abort);
}

}  // namespace
}  // namespace tracegate
