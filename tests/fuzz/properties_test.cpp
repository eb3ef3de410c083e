// Seeded properties. The files under corpus/ are the fuzzers' seeds and their findings.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/text_file.h"
#include "base/units.h"
#include "fuzz/targets.h"
#include "model/documents.h"
#include "support/every_string.h"
#include "toml/toml_tree.h"

namespace tracegate {
namespace {

class Properties : public testing::Test {
 protected:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string mutated(std::string text) {
    static const Strings pieces{"\n", "'",     "\"",   "\\",   "$",    "{",
                                "}",  "[",     "]",    ":",    ",",    "-1",
                                "0",  "1e308", "null", "\xff", {'\0'}, "99999999999999999999"};
    for (std::size_t edits = 1 + below(3); edits > 0; --edits) {
      const std::size_t at = below(text.size() + 1);
      const std::array replacements{std::string(), pieces[below(pieces.size())],
                                    text.substr(below(text.size() + 1), below(40))};
      text.replace(at, below(2) * below(12), replacements.at(below(replacements.size())));
    }
    return text;
  }

  // Valid UTF-8 of any planes, with no control character.
  std::string some_text() {
    static const Strings letters{"a", "Z", "7", " ", "\"", "\\", "<", "%", "\u00e9", "\u4e16", "\U0001f642"};
    std::string text;
    for (std::size_t length = below(12); length > 0; --length) text += letters[below(letters.size())];
    return text;
  }

  double some_number() {
    return std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random_), static_cast<int>(below(120)) - 60);
  }

  void try_corpus(const char* name, void (*target)(std::string_view), int mutations) {
    const std::vector<fs::path> files = list_folder(fs::path(SOURCE_DIR "/tests/fuzz/corpus") / name);
    ASSERT_FALSE(files.empty());
    for (const fs::path& file : files) {
      const std::string seed = read_file(file);
      ASSERT_NO_THROW(target(seed)) << file;
      for (int round = 0; round < mutations; ++round) {
        const std::string input = mutated(seed);
        ASSERT_NO_THROW(target(input)) << printable(input);
      }
    }
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(Properties, AnyRecipeIsReadOrRefused) {
  try_corpus("recipe", fuzz::recipe, 300);
}

TEST_F(Properties, AnyHistFileIsReadOrRefused) {
  try_corpus("hist", fuzz::hist, 300);
}

TEST_F(Properties, AnyReplyGivesAResultOrIsRefused) {
  try_corpus("protocol", fuzz::protocol, 100);
}

TEST_F(Properties, AnyImageHeaderStaysWithinItsFile) {
  try_corpus("image", fuzz::image, 2000);
}

TEST_F(Properties, AnyTomlIsReadOrRefused) {
  const std::string seed = read_file(SOURCE_DIR "/scenarios/read.toml");
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    try {
      parse_toml({"mutant.toml", mutated(seed)}, {"tracer"});
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 1000);
}

TEST_F(Properties, AResultReadsBackToNineDigitsAndThenStaysTheSame) {
  for (int round = 0; round < 30; ++round) {
    const std::string text = some_text() + "t";
    Result result = made_up::result_saying(text, "name");
    const double value = result.cells[0].metrics.at(metric::cost).value = some_number();
    const std::string json = result_to_json(result);
    const Result again = result_from_json(json, "result.json");
    ASSERT_EQ(again.title, text);
    ASSERT_NEAR(again.cells[0].metrics.at(metric::cost).value, value, std::abs(value) * 1e-8);
    ASSERT_EQ(result_to_json(again), json);
  }
}

TEST_F(Properties, ADamagedBaselineIsRefusedOrReadsBack) {
  const std::string seed = read_file(SOURCE_DIR "/tests/model/samples/baseline-1.json");
  for (int round = 0; round < 300; ++round) {
    std::string json;
    try {
      json = baseline_to_json(baseline_from_json(mutated(seed), "baseline.json"));
    } catch (const InputError&) {
      continue;
    }
    ASSERT_EQ(baseline_to_json(baseline_from_json(json, "again.json")), json);
  }
}

TEST_F(Properties, AQuantityIsReadExactlyOrNotAtAll) {
  for (int round = 0; round < 2000; ++round) {
    const std::size_t whole = below(100'000);
    const std::size_t tenths = below(10);
    const auto written = [&](char point) {
      return std::to_string(whole) + point + std::to_string(tenths) + std::string(below(3), ' ') + "%";
    };
    ASSERT_DOUBLE_EQ(parse_quantity(written('.')).value().number,
                     static_cast<double>(10 * whole + tenths) / 10);
    ASSERT_FALSE(parse_quantity(written(',')));
  }
}

}  // namespace
}  // namespace tracegate
