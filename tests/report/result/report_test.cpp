#include <gmock/gmock.h>

#include <cmath>
#include <pugixml.hpp>
#include <set>

#include "base/files.h"
#include "judge/judge.h"
#include "judge/statistics/round_noise.h"
#include "model/documents.h"
#include "report/baseline_text.h"
#include "report/formats.h"
#include "report/table.h"
#include "support/results.h"
#include "support/snapshots.h"

namespace tracegate {
namespace {

using made_up::add_counter;
using made_up::add_scenario;
using made_up::at;
using made_up::figure;
using made_up::guest;
using made_up::set_unmeasured;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

void add_four_tracers(Result& result, const KernelRun& kernel, const std::string& scenario, double cost) {
  add_scenario(result, kernel, scenario, cost,
               {{"perf-stat", cost + 457},
                {"function-graph", cost + 1329},
                {"kprobe-hist", cost + 5004},
                {"ebpf", cost + 132}});
  const std::string prefix = kernel.label + "/" + scenario + "/";
  Cell& counters = at(result, prefix + "perf-stat");
  add_counter(counters, "page-faults", 0);
  add_counter(counters, "syscalls:sys_enter_" + scenario, 1);
  add_counter(counters, "cycles", 0, CounterState::not_supported);
  for (const char* tracer : {"function-graph", "kprobe-hist"}) {
    Metrics& metrics = at(result, prefix + tracer).metrics;
    metrics[metric::function_latency_p50] = figure(812, metrics[metric::latency_p50].unit);
    metrics[metric::function_latency_p99] = figure(840, metrics[metric::latency_p50].unit);
  }
}

void add_overhead(Cell& cell, double amount) {
  for (const char* name : {metric::cost, metric::overhead}) {
    cell.metrics[name] = figure(cell.metrics[name].value + amount, cell.metrics[name].unit);
  }
}

Result suite() {
  const std::vector<std::pair<std::string, double>> costs{
      {"fork", 170'000}, {"getppid", 343}, {"open", 4120},  {"page-fault", 2950},
      {"pipe", 9870},    {"read", 667},    {"sleep", 7400}, {"user-call", 9}};
  Result result;
  for (const auto& [name, cost] : costs)
    add_four_tracers(result, guest("debian-6.1", "6.1.0-59-amd64"), name, cost);
  for (const auto& [name, cost] : costs)
    add_four_tracers(result, guest("debian-6.12"), name, std::round(cost * 0.977));
  // As a real run has it, where the workload's noise hides an overhead.
  for (Cell& cell : result.cells) {
    if (hides_overhead(cell.setup, cell.metrics))
      cell.metrics[metric::tracer_cost] = cell.metrics.at(metric::overhead);
  }
  return result;
}

// The shipped suite on two kernels, with something of every kind to report.
Result eventful_suite() {
  Result before = suite();
  before.kernels[1].environment.release = "6.12.111+deb12-amd64";
  std::erase_if(before.cells, [](const Cell& cell) { return cell.path() == "debian-6.1/user-call/ebpf"; });
  Result result = suite();
  set_unmeasured(at(result, "debian-6.1/user-call/ebpf"), Outcome::unsupported,
                 "the kernel lacks CONFIG_FPROBE");
  set_unmeasured(at(result, "debian-6.12/fork/function-graph"), Outcome::crashed,
                 "the kernel panicked under the workload\r\n[   12.3] Oops: 0000 [#1] PREEMPT SMP\r\n"
                 "[   12.3] RIP: 0010:ftrace_return_to_handler+0x4c/0x120");
  add_overhead(at(result, "debian-6.12/read/kprobe-hist"), 85);
  add_overhead(at(result, "debian-6.12/getppid/ebpf"), -40);
  at(result, "debian-6.12/pipe/function-graph").events = {8100, 10'000, 1900};
  Cell& lossy = at(result, "debian-6.1/pipe/function-graph");
  lossy.events = {9950, 10'000, 50};
  lossy.rules.max_lost = 0.01;
  at(result, "debian-6.1/sleep/ebpf").rules.gate.metrics = {{"consumer_cost", 0.1}};
  for (Cell& cell : result.cells) {
    if (cell.kernel == "debian-6.1" && cell.tracer == "function-graph")
      cell.warnings = {"used the top-level buffer"};
  }
  judge(result, {made_up::baselines_of(before), "baselines in ./baselines", true}, false);
  return result;
}

Result one_scenario_against_a_reference() {
  Result result;
  add_four_tracers(result, guest("stock"), "open", 4120);
  result.kernels[0].is_reference = true;
  add_four_tracers(result, guest("hardened"), "open", 5037);
  result.kernels[1].environment.command_line += " init_on_free=1";
  for (const std::string label : {"stock", "hardened"}) {
    add_counter(at(result, label + "/open/perf-stat"), "branches", 790, CounterState::multiplexed);
    for (const char* function :
         {"_raw_spin_lock", "dput", "kmem_cache_free", "getname", "do_filp_open", "fd_install", "putname"}) {
      at(result, label + "/open/function-graph").functions.push_back({function, 20'000, 125, 120, 1310});
    }
  }
  judge_against_reference(result, false);
  return result;
}

TEST(Text, ShowsTheUsualRunInAHundredColumns) {
  const std::string text = render_text(eventful_suite(), {});
  expect_snapshot("suite.txt", text);
  for (const std::string& line : split(text, "\n")) EXPECT_LE(display_width(line), 100) << line;
}

TEST(Text, ShowsEverythingOfOneScenario) {
  expect_snapshot("against.txt", render_text(one_scenario_against_a_reference(), {}));
}

TEST(Text, ContinuesInAFurtherBlockAndTellsAFailedBootOnce) {
  KernelRun emulated = guest("debian-6.12");
  emulated.clock = Clock::wall;
  Result result;
  for (const KernelRun& kernel : {made_up::host(), emulated, guest("debian-6.12-rt"), guest("broken")}) {
    add_scenario(result, kernel, "read", 652, {{"ebpf", 791}});
  }
  result.kernels[3].environment = {};
  for (const char* path : {"broken/read/none", "broken/read/ebpf"}) {
    set_unmeasured(at(result, path), Outcome::error,
                   "the guest did not boot\nKernel panic - not syncing: No init");
  }
  judge(result, {}, false);
  expect_snapshot("many_kernels.txt", render_text(result, {}));
}

TEST(Text, ColourChangesNothingElse) {
  std::string text = render_text(eventful_suite(), {.colour = true});
  EXPECT_THAT(text, HasSubstr("\x1b[1;31mFAIL\x1b[0m"));
  for (std::size_t start = 0; (start = text.find('\x1b', start)) != std::string::npos;) {
    text.erase(start, text.find('m', start) - start + 1);
  }
  EXPECT_EQ(text, render_text(eventful_suite(), {}));
}

TEST(Text, FoldsTheIdleCountersOfAGlob) {
  Result result = made_up::result();
  for (int i = 0; i < 20; ++i) add_counter(result.cells[1], "event" + std::to_string(i), i == 7 ? 2 : 0);
  judge(result, {}, false);
  EXPECT_THAT(render_text(result, {}), testing::ContainsRegex("event7 +2/op\n +counters at 0 +19\n"));
}

TEST(Text, ShowsAResultThatWasStrippedOfItsProfiles) {
  Result result = made_up::result();
  judge(result, {}, false);
  result.cells[0].judgement.explanation = {{"vfs_read", std::nullopt, 1000}};
  EXPECT_THAT(render_text(result, {}), HasSubstr("PASS"));
}

TEST(Markdown, PutsFailuresFirst) {
  expect_snapshot("against.md", render_markdown(one_scenario_against_a_reference(), {}));
}

TEST(Mail, GivesTheCommitsTheChangesAndTheCommand) {
  Result result = one_scenario_against_a_reference();
  result.kernels.at(0).environment.commit = R"(0123456789ab ("Linux 6.12"))";
  result.kernels.at(1).environment.commit = R"(ba9876543210 ("mm: clear pages as they are freed"))";
  result.command = {"build/tracegate",   "run",       "scenarios/open.toml", "--kernel",
                    "hardened=new tree", "--against", "stock=old tree"};
  result.tool_version = "0.1.0";
  expect_snapshot("against.mail", render_mail(result, {}));
}

TEST(Markdown, FitsAComment) {
  Result result = suite();
  for (Cell& cell : result.cells)
    set_unmeasured(cell, Outcome::crashed, cell.path() + std::string(2000, '.'));
  judge(result, {}, false);
  const std::string text = render_markdown(result, {});
  EXPECT_LT(text.size(), 65'536);
  EXPECT_THAT(text, StartsWith("## tracegate: FAIL"));
  EXPECT_THAT(text, HasSubstr("left out"));
}

TEST(Junit, HasACaseForEachCell) {
  expect_snapshot("against.xml", render_junit(one_scenario_against_a_reference(), {}));
}

// Tests, failures, errors and skipped.
std::vector<int> junit_totals(const Result& result) {
  pugi::xml_document document;
  EXPECT_TRUE(document.load_string(render_junit(result, {}).c_str()));
  std::set<std::string> names;
  for (const pugi::xpath_node& test : document.select_nodes("//testcase")) {
    EXPECT_TRUE(names.insert(test.node().attribute("name").value()).second);
  }
  const auto total = [&](const char* name) { return document.child("testsuites").attribute(name).as_int(); };
  return {total("tests"), total("failures"), total("errors"), total("skipped")};
}

TEST(Junit, AgreesWithTheVerdict) {
  Result result = eventful_suite();
  EXPECT_THAT(junit_totals(result), ElementsAre(80, 3, 1, 1));
  result.strict = true;
  EXPECT_THAT(junit_totals(result), ElementsAre(80, 4, 1, 0));

  result = made_up::result();
  judge(result, {.description = "baselines in b", .expected = true}, false);
  EXPECT_THAT(junit_totals(result), ElementsAre(3, 0, 1, 0));
  EXPECT_THAT(render_text(result, {}), HasSubstr("\nINCOMPLETE  2 cells: 2 new; no baseline applies"));
  judge(result, {}, true);
  EXPECT_THAT(junit_totals(result), ElementsAre(2, 2, 0, 0));
  EXPECT_THAT(render_text(result, {}), HasSubstr("\nFAIL  2 cells: 2 new; --strict accepts only passes"));
}

TEST(Formats, UnderStrictOnlyWhatTheTestedKernelLacksIsAFailure) {
  Result result = one_scenario_against_a_reference();
  set_unmeasured(at(result, "stock/open/ebpf"), Outcome::unsupported, "no BTF");
  judge_against_reference(result, true);
  EXPECT_THAT(render_github(result, {}), HasSubstr("::warning title=unsupported stock"));

  set_unmeasured(at(result, "hardened/open/ebpf"), Outcome::unsupported, "no BTF");
  judge_against_reference(result, true);
  EXPECT_THAT(render_github(result, {}), HasSubstr("::error title=unsupported stock"));
  EXPECT_THAT(render_html(result, {}), HasSubstr(R"(<h3><span class="badge bad">unsupported</span>)"));
}

TEST(Formats, AnnotationsStartWithTheVerdictWhichCountsThoseThatGitHubDrops) {
  const auto annotations = [](unsigned crashes) {
    Result result = made_up::result(guest("k"));
    for (unsigned i = 0; i < crashes; ++i) {
      Cell cell = result.cells[1];
      cell.tracer += std::to_string(i);
      set_unmeasured(cell, Outcome::crashed, "oops " + std::to_string(i));
      result.cells.push_back(std::move(cell));
    }
    judge(result, {}, false);
    return split(render_github(result, {}), "\n");
  };
  EXPECT_THAT(annotations(9).at(0), testing::Not(HasSubstr("more")));
  const Strings many = annotations(12);
  ASSERT_EQ(many.size(), 13);
  EXPECT_THAT(many[0], testing::StartsWith("::error title=tracegate FAIL::"));
  EXPECT_THAT(many[0], testing::EndsWith("show 3 more errors."));
}

TEST(Formats, EscapeTextFromUsersAndKernels) {
  Result result = made_up::result(guest("a|<b>", "6.12\x1b[2J"));
  set_unmeasured(result.cells[1], Outcome::crashed, "oops \x1b[31m\xff\n```\n</failure>");
  result.cells[0].warnings = {"\x1b"};
  judge(result, {.description = "\x1b"}, false);
  for (const ReportFormat& format : report_formats()) {
    const std::string report = format.render(result, {});
    EXPECT_EQ(printable(report), report) << format.name;
  }
  EXPECT_THAT(junit_totals(result), ElementsAre(2, 1, 0, 0));
  EXPECT_THAT(render_markdown(result, {}), HasSubstr("| a\\|\\<b\\> cost |"));
  EXPECT_THAT(render_markdown(result, {}),
              HasSubstr("````text\noops \\x1b[31m\\xff\n```\n</failure>\n````\n"));
}

TEST(Formats, NeverShowTheCostOfABadCount) {
  Result result = made_up::result(guest("k"), 1000, 1234);
  result.cells[1].events.lost = 1;
  judge(result, {}, false);
  for (const auto render : {render_text, render_markdown, render_junit}) {
    EXPECT_THAT(render(result, {}), HasSubstr("invalid"));
    EXPECT_THAT(render(result, {}), Not(HasSubstr("234")));
  }
}

TEST(Formats, RenderAStoredResultAlikeAndAnEmptyOne) {
  Result empty;
  judge(empty, {}, false);
  const Result result = eventful_suite();
  const Result stored = result_from_json(result_to_json(result), "result.json");
  for (const ReportFormat& format : report_formats()) {
    EXPECT_EQ(format.render(stored, {}), format.render(result, {})) << format.name;
    // These hold figures alone, and no verdict.
    if (is_one_of(format.name, {"svg", "folded", "csv", "benchfmt", "gbench"})) continue;
    EXPECT_THAT(format.render(empty, {}), HasSubstr("no cell was measured")) << format.name;
  }
}

TEST(BaselineText, ListsAndShows) {
  std::vector<Baseline> baselines = made_up::baselines_of(made_up::result(guest("debian-6.12"), 652, 791));
  baselines[0].cells[1].environment.release = "6.12.130+deb12-amd64";
  baselines.push_back(made_up::baselines_of(made_up::result(made_up::host()))[0]);
  expect_snapshot("baselines.txt", render_baseline_list(baselines) + "\n" + render_baseline(baselines[0]));
  EXPECT_EQ(render_baseline_list({}), "");
}

TEST(Table, AlignsByDisplayWidth) {
  Table table({Align::left, Align::right});
  table.add({{"\u65e5\u672c"}, {"1"}, {"a\nb"}});
  table.add({{"e\u0301"}, {"100", Colour::green}, {}});
  table.add({});
  EXPECT_EQ(table.width(), 14);
  EXPECT_EQ(table.render({.colour = true}, 1),
            " \u65e5\u672c    1  a b\n e\u0301     \x1b[32m100\x1b[0m\n\n");
}

TEST(Table, ASpanningEntryWidensItsLastColumn) {
  Table table;
  table.add({{"a heading", Colour::plain, 2}, {"x"}});
  table.add({{"a"}, {"b"}, {"y"}});
  EXPECT_EQ(table.render(), "a heading  x\na  b       y\n");
}

}  // namespace
}  // namespace tracegate
