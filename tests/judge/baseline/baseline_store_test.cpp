#include "judge/baseline/baseline_store.h"

#include <gmock/gmock.h>

#include <thread>

#include "judge/judge.h"
#include "support/results.h"

namespace tracegate {
namespace {

using made_up::add_scenario;
using made_up::guest;
using made_up::set_unmeasured;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

class Store : public testing::Test {
 protected:
  // "TRACER=COST" for each cell of k/instructions/read.
  Strings stored() const {
    Strings cells;
    for (const Baseline& baseline : store.load("k", Clock::instructions)) {
      for (const BaselineCell& cell : baseline.cells) {
        cells.push_back(cell.tracer + "=" + std::to_string(static_cast<int>(cell.metrics.at("cost").value)));
      }
    }
    return cells;
  }

  TempFolder temp;
  fs::path folder = temp.path() / "baselines";
  fs::path file = folder / "k/instructions/read.json";
  BaselineStore store{folder};
};

TEST_F(Store, IgnoresOtherFiles) {
  EXPECT_FALSE(store.holds_any());
  for (const char* name :
       {"README.md", "k/instructions/notes.txt", "k/instructions/.read.json", "k/x/a.json"}) {
    write_file_atomically(folder / name, "text");
  }
  EXPECT_FALSE(store.holds_any());
  EXPECT_THAT(store.load_all(), IsEmpty());
}

TEST_F(Store, FilesByLabelClockAndScenario) {
  Result result = made_up::result();
  add_scenario(result, made_up::host(), "open.v2", 900, {});
  const BaselineStore::Saved saved = store.save(result);
  EXPECT_THAT(saved.files, ElementsAre(folder / "host/wall/open.v2.json", file));
  EXPECT_EQ(saved.cells, 3);
  EXPECT_TRUE(store.holds_any());
  EXPECT_THAT(store.load("k", Clock::wall), IsEmpty());
  judge(result, {store.load_all(), "baselines", true}, true);
  EXPECT_EQ(result.verdict, Verdict::pass);
}

TEST_F(Store, ReplacesJustTheCellsMeasuredAndKeepsTheirOrder) {
  Result first;
  add_scenario(first, guest("k"), "read", 10, {{"z", 20}, {"a", 30}});
  store.save(first);
  Result second;
  add_scenario(second, guest("k"), "read", 11, {{"m", 41}, {"z", 21}});
  store.save(second);
  EXPECT_THAT(stored(), ElementsAre("none=11", "z=21", "a=30", "m=41"));
}

TEST_F(Store, KeepsNoJudgedField) {
  Result result = made_up::result();
  store.save(result);
  const std::string unjudged = read_file(file);
  judge(result, {store.load_all(), "baselines", true}, false);
  store.save(result);
  EXPECT_EQ(read_file(file), unjudged);
}

TEST_F(Store, SkipsCellsWithoutValidFiguresAndKeepsWhatItHad) {
  Result result;
  add_scenario(result, guest("k"), "read", 10, {{"a", 20}, {"b", 30}, {"c", 40}});
  store.save(result);
  for (Cell& cell : result.cells) cell.metrics["cost"].value = 1;
  set_unmeasured(result.cells[1], Outcome::crashed, "panic\nconsole");
  result.cells[2].events.seen = 1;
  result.cells[3].metrics.erase("overhead");
  add_scenario(result, guest("ref"), "read", 10, {});
  result.kernels[1].is_reference = true;

  EXPECT_THAT(
      store.save(result).skipped,
      ElementsAre("k/read/a: crashed: panic; the stored cell is kept",
                  "k/read/b: saw 1 event, expected 10,000; the stored cell is kept",
                  "k/read/c: no overhead, since the control was not measured; the stored cell is kept",
                  "ref/read/none: measured on the reference kernel"));
  EXPECT_THAT(stored(), ElementsAre("none=1", "a=20", "b=30", "c=40"));
  EXPECT_FALSE(fs::exists(folder / "ref"));
}

TEST_F(Store, RemovesOnlyACellThatTheKernelLacksAndThenAnEmptyFile) {
  Result result = made_up::result();
  store.save(result);
  set_unmeasured(result.cells[1], Outcome::unsupported, "needs root");
  result.cells[1].kernel_lacks = false;
  store.save(result);
  EXPECT_THAT(stored(), ElementsAre("none=1000", "ebpf=2000"));
  set_unmeasured(result.cells[1], Outcome::unsupported, "no BTF");
  EXPECT_THAT(store.save(result).skipped,
              ElementsAre("k/read/ebpf: unsupported: no BTF; removed from the baseline"));
  EXPECT_THAT(stored(), ElementsAre("none=1000"));
  EXPECT_THAT(store.save(result).skipped, ElementsAre(Not(HasSubstr("removed"))));
  set_unmeasured(result.cells[0], Outcome::unsupported, "no /dev/zero");
  store.save(result);
  EXPECT_FALSE(store.holds_any());
}

TEST_F(Store, WritesNothingIfAFileIsDamagedOrNewer) {
  Result result;
  for (const char* scenario : {"fork", "read"}) add_scenario(result, guest("k"), scenario, 10, {});
  for (const char* contents : {"<<<<<<< HEAD", R"({"format": "tracegate-baseline", "version": 2})"}) {
    write_file_atomically(file, contents);
    EXPECT_THAT([&] { store.load_all(); }, ThrowsMessage<InputError>(HasSubstr(file.string())));
    EXPECT_THROW(store.save(result), InputError);
    EXPECT_THAT(list_folder(file.parent_path()), ElementsAre(file));
    EXPECT_EQ(read_file(file), contents);
  }
}

TEST_F(Store, ACopyTakesItsNamesFromItsPathButNotItsClock) {
  store.save(made_up::result());
  write_file_atomically(folder / "copy/instructions/other.json", read_file(file));
  const Baseline copy = store.load("copy", Clock::instructions).at(0);
  EXPECT_EQ(copy.label, "copy");
  EXPECT_EQ(copy.scenario, "other");
  write_file_atomically(folder / "copy/wall/read.json", read_file(file));
  EXPECT_THAT([&] { store.load("copy", Clock::wall); },
              ThrowsMessage<InputError>(HasSubstr("of the instructions clock, but is filed under wall")));
}

TEST_F(Store, SavesAtTheSameTimeLoseNoCell) {
  std::vector<std::jthread> savers(8);
  for (std::size_t i = 0; i < savers.size(); ++i) {
    savers[i] = std::jthread([this, i] {
      Result result;
      add_scenario(result, guest("k"), "read", 10, {{"tracer-" + std::to_string(i), 20}});
      store.save(result);
    });
  }
  savers.clear();
  EXPECT_EQ(stored().size(), 9);
}

}  // namespace
}  // namespace tracegate
