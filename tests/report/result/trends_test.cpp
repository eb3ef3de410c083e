// Runs with many kernels.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "judge/judge.h"
#include "judge/trend.h"
#include "model/documents.h"
#include "report/formats.h"
#include "support/results.h"
#include "support/snapshots.h"

namespace tracegate {
namespace {

using made_up::at;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ManyKernels : public testing::Test {
 protected:
  // The tracer's overhead is in `trap`, and in `vfs_read`, which the control runs too.
  void add(const std::string& series, double read, double trap,
           const KernelConfig& config = {{"CONFIG_HZ", "250"}}) {
    KernelRun kernel = made_up::guest("debian-" + series, series);
    kernel.environment.architecture = series.ends_with("arm64") ? "aarch64" : "x86_64";
    kernel.config = config;
    made_up::add_scenario(result, kernel, "read", read, {{"kprobe", read + trap + 50}});
    at(result, kernel.label + "/read/none").profile.functions = {{"vfs_read", read}};
    at(result, kernel.label + "/read/kprobe").profile.functions = {{"vfs_read", read + 50},
                                                                   {"kprobe_int3_handler", trap}};
  }
  Strings steps() {
    judge(result, {}, false);
    Strings named;
    for (const TrendStep& step : result.steps)
      named.push_back(fmt::format("{} {} {}", step.tracer, step.from, step.to));
    return named;
  }

  Result result;
};

TEST_F(ManyKernels, AStepIsOverATenthAndHasItsOwnFunctionsAndOptions) {
  add("6.1", 1000, 950);
  add("6.2", 1099, 1049);
  add("6.3", 1500, 1049);
  add("6.4", 1500, 450, {{"CONFIG_HZ", "1000"}, {"CONFIG_KPROBE_INT3", "y"}, {"CONFIG_SOUND", "y"}});
  ASSERT_THAT(steps(), ElementsAre("none debian-6.2 debian-6.3", "kprobe debian-6.3 debian-6.4"));
  const TrendStep& step = result.steps[1];
  ASSERT_EQ(step.functions.size(), 1);
  EXPECT_EQ(step.functions[0].function, "kprobe_int3_handler");
  EXPECT_EQ(step.functions[0].change(), -599);
  EXPECT_THAT(step.options, ElementsAre("KPROBE_INT3 on"));
  EXPECT_THAT(result.kernels[3].changes, ElementsAre("HZ=1000"));
}

TEST_F(ManyKernels, AKernelIsComparedWithTheLastOfItsArchitectureThatHasTheTracer) {
  add("6.1", 1000, 950);
  add("6.1-arm64", 700, 3000);
  add("6.2", 1000, 950);
  add("6.2-arm64", 700, 3000);
  add("6.3", 1000, 2000);
  made_up::set_unmeasured(at(result, "debian-6.2/read/kprobe"), Outcome::unsupported, "no kprobes");
  EXPECT_THAT(steps(), ElementsAre("kprobe debian-6.1 debian-6.3"));
}

TEST_F(ManyKernels, ACellThatLostEventsOrIsNoisyMakesNoStep) {
  for (const char* const series : {"6.1", "6.2"}) add(series, 1000, 950);
  add("6.3", 1000, 100);
  add("6.4", 1000, 1200);
  at(result, "debian-6.3/read/kprobe").events.seen = 5;
  at(result, "debian-6.4/read/kprobe").metrics[metric::overhead].low = 990;
  EXPECT_THAT(steps(), IsEmpty());
}

TEST_F(ManyKernels, FourteenFitAPageAndKeepTheirStepsWhenAbridged) {
  double read = 600;
  for (const char* const series : {"5.10", "5.15", "5.18", "6.1", "6.4", "6.6", "6.9", "6.12", "6.16", "6.18",
                                   "7.1", "6.1-arm64", "6.12-arm64", "7.1-arm64"})
    add(series, read += 20, std::string_view(series) < "6.0" ? 12'000 : 4950);
  ASSERT_THAT(steps(), ElementsAre("kprobe debian-5.18 debian-6.1"));
  const std::string text = render_text(result, {});
  expect_snapshot("trends.txt", text);
  for (const std::string& line : split(text, "\n")) EXPECT_LE(line.size(), 120) << line;
  expect_snapshot("trends.md", render_markdown(result, {}));
  const Result stored = result_from_json(result_to_json(abridged(result)), "result.json");
  for (const auto render : {render_text, render_markdown, render_html})
    EXPECT_THAT(render(stored, {}), HasSubstr("-7,050 kprobe_int3_handler"));
}

}  // namespace
}  // namespace tracegate
