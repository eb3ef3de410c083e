#include <nlohmann/json.hpp>

#include "guest/validate/fixture.h"

namespace tracegate {
namespace {

using Json = nlohmann::json;

// The cases are dealt into batches, so that tests can run side by side.
constexpr std::size_t batches = 8;

class ProbeCases : public ValidateTest, public testing::WithParamInterface<std::size_t> {};

void check(const ProbeReport& probe, const Json& wanted) {
  SCOPED_TRACE(probe.name + " on " + probe.kernel + ": " + words_of(probe));
  EXPECT_THAT(wanted.at("status").get<Strings>(), testing::Contains(name_of(probe.status)));
  if (wanted.contains("hits")) {
    const auto hits = wanted.at("hits").get<std::uint64_t>();
    EXPECT_THAT(probe.hits, testing::AnyOf(hits, hits + 1));
  }
  if (!wanted.contains("errno")) return;
  EXPECT_EQ(probe.finding.line, wanted.at("line").get<std::size_t>());
  EXPECT_EQ(probe.error_code, wanted.at("errno").get<std::string>());
  EXPECT_THAT(probe.finding.message, testing::StartsWith(wanted.value("error_log", "")));
  EXPECT_THAT(probe.finding.message, testing::Not(testing::HasSubstr("logged no reason")));
}

TEST_P(ProbeCases, GetTheOutcomeSeenOnEachKernel) {
  const Json cases = Json::parse(read_file(SOURCE_DIR "/tests/guest/validate/cases.json"));
  std::vector<Json> dealt;
  Strings files;
  for (std::size_t i = GetParam(); i < cases.size(); i += batches) {
    dealt.push_back(cases[i]);
    files.push_back(write(cases[i].at("id").get<std::string>() + ".sh",
                          join(cases[i].at("recipe").get<Strings>(), "\n")));
  }
  const Validated run = validate(under_known_stimulus(files), both_kernels);
  ASSERT_EQ(run.validation.probes.size(), 2 * dealt.size());
  for (std::size_t i = 0; i < dealt.size(); ++i) {
    check(run[2 * i], dealt[i].at("6.1"));
    check(run[2 * i + 1], dealt[i].at("6.12"));
  }
}

INSTANTIATE_TEST_SUITE_P(All, ProbeCases, testing::Range<std::size_t>(0, batches));

}  // namespace
}  // namespace tracegate
