#include <fmt/format.h>
#include <sys/stat.h>

#include "judge/judge.h"
#include "model/documents.h"
#include "model/history_reader.h"
#include "support/command.h"
#include "support/every_string.h"
#include "support/snapshots.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class HistoryCommand : public CommandTest {
 protected:
  // Each night is gated on the one before. Folders are named so that their order is not that of time.
  void store_a_month() const {
    KernelRun kernel = made_up::guest("ci");
    std::vector<Baseline> baselines;
    for (int day = 1; day <= 30; ++day) {
      if (day == 12) kernel.environment.command_line += " init_on_free=1";
      if (day == 20) kernel.environment.release = "6.12.130+deb12-amd64";
      Result result{.created = fmt::format("2026-01-{:02}T03:00:00Z", day)};
      const double open = (day < 12 ? 5373 : 6290) + day % 3;
      made_up::add_scenario(result, kernel, "open", open, {{"ebpf", open + (day < 25 ? 407 : 900)}});
      made_up::add_scenario(result, kernel, "read", 650 + day, {{"ebpf", 830 + day}});
      if (day >= 25) result.cells[1].setup["tracer.latency"] = "true";
      if (day == 7) result.cells[3].events = {5000, 10'000, 5000};
      judge(result, {baselines}, false);
      baselines = made_up::baselines_of(result);
      write(fmt::format("runs/night-{}/result.json", day), result_to_json(result));
    }
  }
};

TEST_F(HistoryCommand, ShowsChangePointsDriftAndBreaks) {
  store_a_month();
  const Ran ran = tracegate({"history", "runs", "--out", "runs"});
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.errors, "");
  expect_snapshot("history.txt", ran.output);
  // Its own output, now in the folder, changes nothing.
  EXPECT_EQ(tracegate({"history", "runs", "--format", "json"}).output,
            read_file(folder / "runs/history.json"));
}

TEST_F(HistoryCommand, PassesOverOtherFilesAndNamesDamagedResults) {
  const std::string good = result_to_json(made_up::result());
  const auto with = [&](const std::string& part, const std::string& other) {
    return std::string(good).replace(good.find(part), part.size(), other);
  };
  write("runs/good.json", good);
  write("runs/other/baseline.json", baseline_to_json(made_up::baselines_of(made_up::result()).at(0)));
  write("runs/other/validation.json", validation_to_json({}));
  write("runs/other/list.json", "[1, 2]");
  write("runs/other/package.json", R"({"name": "x", "format": 3})");
  write("runs/other/notes.txt", "{");
  ASSERT_EQ(mkfifo((folder / "runs/other/pipe.json").c_str(), 0600), 0);
  fs::create_directory_symlink("..", folder / "runs/other/circle");
  const std::map<std::string, std::string> damaged{
      {"empty", ""},
      {"cut", good.substr(0, good.size() / 2)},
      {"cut-at-a-brace", good.substr(0, good.rfind('}', good.size() - 4) + 1)},
      {"twice", good + good},
      {"binary", "\xff\xfe\x1b[2J"},
      {"newer", with("\"version\": 2", "\"version\": 3")},
      {"undated", with("2026-01-31T12:00:00Z", "yesterday")},
      {"wordy", with("\"value\": 1000", R"("value": "1000")")},
      {"costless", with("\"cost\": {", "\"price\": {")},
      {"orphan", with(R"("label": "k")", R"("label": "other")")}};
  for (const auto& [name, text] : damaged) write("runs/" + name + ".json", text);

  const Ran ran = tracegate({"history", "runs"});
  for (const auto& [name, text] : damaged) EXPECT_TRUE(exited(ran, 0, "left out runs/" + name + ".json: "));
  EXPECT_THAT(ran.errors, Not(HasSubstr("other/")));
  EXPECT_THAT(ran.output, AllOf(StartsWith("1 result in runs"), HasSubstr("too few to tell"),
                                HasSubstr("could not read 10 files")));

  EXPECT_TRUE(exited(tracegate({"history", "runs/other"}), 2, "there is no result in runs/other"));
  EXPECT_TRUE(exited(tracegate({"history", "runs/good.json"}), 2, "is not a folder"));
  EXPECT_TRUE(exited(tracegate({"history", "runs", "--format", "csv"}), 2, "unknown value 'csv'"));
}

TEST_F(HistoryCommand, ReadsWhatTheFullReaderDoes) {
  Result full = made_up::result_saying("quote \" and \u00e9", "name");
  full.created = made_up::some_time;
  full.cells[1].events = {9000, 10'000, 100};
  full.cells[1].rules.max_lost = full.cells[1].rules.events_tolerance = 0.02;
  full.cells[2].events = {};
  full.cells[3].layers[0].events.lost = 5;
  const Result skimmed = ResultSkimmer().skim(write("a.json", result_to_json(full))).value();
  EXPECT_EQ(skimmed.kernels.at(0).environment, full.kernels[0].environment);
  ASSERT_EQ(skimmed.cells.size(), full.cells.size());
  for (std::size_t i = 0; i < full.cells.size(); ++i) {
    const auto outline = [](const Cell& cell) {
      return std::tuple(cell.path(), cell.judgement.status, cell.outcome, cell.setup, cell.contents,
                        count_problem(cell), cell.rules.gate.tolerance, cell.rules.gate.metrics);
    };
    EXPECT_EQ(outline(skimmed.cells[i]), outline(full.cells[i]));
  }
}

}  // namespace
}  // namespace tracegate
