// The formats that other programs read, under those programs where Debian has them.

#include "report/formats.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "judge/history/history.h"
#include "judge/judge.h"
#include "report/history/formats.h"
#include "support/every_string.h"
#include "support/snapshots.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;
using made_up::at;
using nlohmann::json;
using testing::AllOf;
using testing::AnyOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::SizeIs;

// Runs the command with a file for each text as its last arguments.
Captured consume(Strings command, const Strings& texts) {
  const TempFolder temp;
  for (const std::string& text : texts) {
    command.push_back(temp.path() / fmt::format("{}.json", command.size()));
    write_file_atomically(command.back(), text);
  }
  return capture({.command = command}, 5min);
}

using CsvRows = std::vector<std::map<std::string, std::string>>;

// A row that is too short or too long makes the conversion throw.
CsvRows read_csv(const std::string& text) {
  const char* const script =
      "import csv, json, sys; file = open(sys.argv[1], newline='', encoding='utf-8');"
      "json.dump(list(csv.DictReader(file, strict=True)), sys.stdout)";
  return json::parse(consume({"/usr/bin/python3", "-c", script}, {text}).output);
}

Captured prove(const std::string& ktap) {
  return consume({"prove", "--exec", "cat", "--parse", "--norc"}, {ktap});
}

// Figures by benchmark and unit. Go's design document 14313 has the grammar; Debian does not package
// benchstat.
std::map<std::string, std::map<std::string, double>> read_benchfmt(const std::string& text) {
  std::map<std::string, std::map<std::string, double>> benchmarks;
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with("# ")) continue;
    EXPECT_THAT(line,
                AnyOf(MatchesRegex("Unit [!-~]+ (assume=exact|better=higher)"),
                      MatchesRegex("BenchmarkCell(/[a-z]+=[!-.0-<>-~]+){3} [0-9]+( [-+.e0-9]+ [!-~]+)+")));
    const Strings fields = split(line);
    if (fields[0] == "Unit") continue;
    EXPECT_THAT(fields[0], Not(ContainsRegex("-[0-9]+$")));
    for (std::size_t i = 2; i + 1 < fields.size(); i += 2)
      EXPECT_TRUE(benchmarks[fields[0]].emplace(fields[i + 1], std::stod(fields[i])).second) << line;
  }
  return benchmarks;
}

Result measured() {
  Result result{.tool_version = "0.1.0", .created = made_up::some_time};
  made_up::add_scenario(result, made_up::guest("debian-6.12"), "read", 652.25,
                        {{"ebpf", 791}, {"hist-2", 5741}, {"lossy", 4321}, {"leaky", 1405}, {"broken", 900}});
  made_up::add_counter(at(result, "debian-6.12/read/ebpf"), "page-faults", 0.5);
  KernelRun emulated = made_up::guest("emulated");
  emulated.clock = Clock::wall;
  made_up::add_scenario(result, emulated, "read", 9000, {});
  made_up::add_scenario(result, made_up::host(), "read", 120, {{"ebpf", 150}});
  return result;
}

// One regression, one cell that lost too much, one that lost what it may, one error and one unsupported.
Result eventful() {
  Result before = measured();
  before.cells.pop_back();
  Result result = measured();
  at(result, "debian-6.12/read/hist-2") = made_up::cell(result.kernels[0], "read", "hist-2", 6315.1, 652.25);
  at(result, "debian-6.12/read/lossy").events = {5000, 10'000, 5000};
  at(result, "debian-6.12/read/leaky").events = {9950, 10'000, 50};
  at(result, "debian-6.12/read/leaky").rules.max_lost = 0.01;
  made_up::set_unmeasured(at(result, "debian-6.12/read/broken"), Outcome::error,
                          "the boot failed\nKernel panic - not syncing: VFS: Unable to mount root fs");
  made_up::set_unmeasured(at(result, "host/read/ebpf"), Outcome::unsupported, "no BTF");
  judge(result, {made_up::baselines_of(before), "baselines in ./baselines", true}, false);
  return result;
}

TEST(Formats, LookLikeTheirSnapshots) {
  expect_snapshot("eventful.ktap", render_ktap(eventful(), {}));
  expect_snapshot("eventful.csv", render_csv(eventful(), {}));
  expect_snapshot("eventful.benchfmt", render_benchfmt(eventful(), {}));
}

TEST(Formats, ShowNoFigureOfACellThatLostEvents) {
  for (const auto render : {render_ktap, render_csv, render_benchfmt, render_gbench}) {
    EXPECT_THAT(render(eventful(), {}), AllOf(HasSubstr("6315.1"), HasSubstr("lost 5,000 of 10,000"),
                                              Not(HasSubstr("4321")), Not(HasSubstr("3668.75"))));
  }
  Validation validation = made_up::validation_saying("text", "k");
  validation.probes = {validation.probes[static_cast<std::size_t>(ProbeStatus::lossy)]};
  for (const auto render : {render_validation_ktap, render_validation_csv})
    EXPECT_THAT(render(validation, {}), Not(HasSubstr("777")));
}

TEST(Ktap, GivesProveTheVerdict) {
  EXPECT_THAT(prove(render_ktap(eventful(), {})).output,
              AllOf(HasSubstr("Tests: 9 Failed: 3"), HasSubstr("Failed tests:  3-4, 6"),
                    HasSubstr("less 1 skipped"), Not(HasSubstr("Parse errors"))));
  Result result = made_up::result();
  judge(result, {}, false);
  EXPECT_TRUE(prove(render_ktap(result, {})).status.success());
  judge(result, {}, true);
  EXPECT_THAT(prove(render_ktap(result, {})).output, HasSubstr("Tests: 2 Failed: 2"));
  // No cell fails, but no baseline applied.
  judge(result, {.expected = true}, false);
  EXPECT_THAT(prove(render_ktap(result, {})).output, HasSubstr("Tests: 3 Failed: 1"));
  EXPECT_THAT(prove(render_validation_ktap({}, {})).output, HasSubstr("Tests: 1 Failed: 1"));
}

TEST(Ktap, NamesTheFunctionOfAFailure) {
  Result result = eventful();
  at(result, "debian-6.12/read/hist-2").judgement.explanation = {{"memset_orig", 100, 674.1}};
  EXPECT_THAT(render_ktap(result, {}), ContainsRegex("\n# reason: [^\n]*memset_orig"));
}

TEST(Csv, GivesPythonARowForEachCellOrProbe) {
  const CsvRows cells = read_csv(render_csv(eventful(), {}));
  ASSERT_THAT(cells, SizeIs(9));
  EXPECT_EQ(cells[0].at("cost"), "652.25");
  EXPECT_EQ(cells[0].at("events_seen"), "");
  EXPECT_EQ(cells[1].at("counter.page-faults"), "0.5");
  EXPECT_EQ(cells[2].at("overhead_change"), "0.11281749");
  EXPECT_EQ(cells[3].at("cost"), "");
  EXPECT_EQ(cells[4].at("events_lost"), "50");
  EXPECT_EQ(cells[6].at("unit"), "emulated ns/op");

  Validation validation = made_up::validation_saying("a \"b\", c", "k");
  validation.probes[0].hits = 0;
  const CsvRows probes = read_csv(render_validation_csv(validation, {}));
  ASSERT_THAT(probes, SizeIs(10));
  EXPECT_EQ(probes[0].at("hits"), "");
  EXPECT_EQ(probes[8].at("message"), "a \"b\", c");
  EXPECT_EQ(probes[8].at("cost_per_hit"), "777");
}

TEST(Benchfmt, FollowsTheSpecification) {
  const std::string text = render_benchfmt(eventful(), {});
  const auto benchmarks = read_benchfmt(text);
  const auto figures = [&](const char* kernel, const char* tracer) {
    return benchmarks.at(fmt::format("BenchmarkCell/kernel={}/scenario=read/tracer={}", kernel, tracer));
  };
  EXPECT_THAT(benchmarks, SizeIs(6));
  EXPECT_EQ(figures("debian-6.12", "hist%2D2").at("overhead-instructions/op"), 5662.85);
  EXPECT_EQ(figures("debian-6.12", "leaky").at("lost-events"), 50);
  EXPECT_EQ(figures("emulated", "none").at("emulated-ns/op"), 9000);
  EXPECT_EQ(figures("host", "none").at("ns/op"), 120);
  EXPECT_THAT(text, AllOf(HasSubstr("\nUnit instructions/op assume=exact\n"), Not(HasSubstr("Unit ns/op"))));
}

TEST(Gbench, GivesComparePyTheChangeOfEachValidCell) {
  const std::string after = render_gbench(eventful(), {});
  const Captured compared =
      consume({"/usr/bin/python3", "-B", "/usr/share/benchmark/compare.py", "--no-color", "benchmarks"},
              {render_gbench(measured(), {}), after});
  ASSERT_TRUE(compared.status.success()) << compared.errors;
  EXPECT_THAT(compared.output, AllOf(ContainsRegex("debian-6.12/read/hist-2/instructions +\\+0.1000 "),
                                     ContainsRegex("emulated/read/none/emulated +\\+0.0000 "),
                                     ContainsRegex("host/read/none +\\+0.0000 "), Not(HasSubstr("lossy")),
                                     Not(HasSubstr("broken"))));
  const json document = json::parse(after);
  EXPECT_TRUE(document.at("context").at("caches").is_array());
  EXPECT_EQ(document.at("benchmarks").at(1).at("overhead"), 138.75);
  EXPECT_EQ(document.at("benchmarks").at(3).at("label"), "instructions/op; lost 50 events");
}

// Something for each format. What would take effect has PWNED in it.
const std::string hostile =
    "=PWNED() \x1b]0;PWNED\a\x1b[2J\xc2\x9b"
    "2J\x7f\b \xff\xc3 \xe2\x80\xa8\xe2\x80\xae\xc2\x85\xc2\xa0 \\| PWNED | \",=PWNED();@PWNED();\"+PWNED() "
    "]]></failure><pwned a=\"&pwned;\"><!-- <img src=PWNED> [a](PWNED) ![a](PWNED) **PWNED** _PWNED_ "
    "~~PWNED~~ "
    "`PWNED` ``PWNED`` {} %s # SKIP PWNED # TODO PWNED reboot: System halted\r"
    "\n```\n````\n# PWNED\n<pwned>\nok 1 PWNED\nnot ok 2 PWNED\n1..1\nBail out! PWNED\nKTAP version 1\n"
    "Subtest: PWNED\nBenchmarkPWNED 1 1 ns/op\nUnit PWNED a=b\npwned: 1\n" +
    std::string(1, '\0') + "List of all partitions: Kernel panic - not syncing: VFS: \\";

void expect_harmless_on_a_terminal(std::string text) {
  for (const char* own : {"\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[1;31m", "\x1b[32m", "\x1b[33m"}) {
    for (std::size_t at = 0; (at = text.find(own, at)) != std::string::npos;)
      text.erase(at, std::strlen(own));
  }
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f || c == 0xff; };
  EXPECT_EQ(std::count_if(text.begin(), text.end(), is_control), 0);
  // NOLINTNEXTLINE(misc-misleading-bidirectional): such a mark is what must be gone
  for (const char* mark : {"\xc2\x9b", "\xc2\x85", "\xc3 ", "\xe2\x80\xa8", "\xe2\x80\xae"})
    EXPECT_FALSE(contains(text, mark)) << printable(mark);
}

void expect_only_our_xml(const std::string& text) {
  EXPECT_TRUE(
      consume({"/usr/bin/python3", "-c", "import sys, xml.dom.minidom as x; x.parse(sys.argv[1])"}, {text})
          .status.success());
  pugi::xml_document document;
  ASSERT_TRUE(document.load_string(text.c_str()));
  EXPECT_TRUE(document.select_nodes("//pwned | //img").empty());
}

void expect_only_our_markdown(const std::string& text) {
  const std::string page =
      consume({"cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough"}, {text}).output;
  EXPECT_TRUE(contains(page, "<table>"));
  for (const char* effect : {"<pwned", "<img", "<!--", "\"PWNED\"", ">PWNED<"}) {
    const std::size_t at = page.find(effect);
    EXPECT_EQ(at, std::string::npos) << page.substr(at - std::min<std::size_t>(at, 300), 400);
  }
}

void expect_only_our_ktap(const std::string& text, const std::string& failures) {
  EXPECT_THAT(prove(text).output,
              AllOf(HasSubstr(failures), HasSubstr("less "), Not(HasSubstr("Parse errors")),
                    Not(HasSubstr("TODO passed")), Not(HasSubstr("Bailout"))));
  // What KUnit's parser looks for besides.
  const Strings lines = split(text, "\n");
  EXPECT_THAT(Strings(lines.begin() + 2, lines.end()),
              Each(MatchesRegex("# [a-z]+: .*|(not )?ok [0-9]+ [^#]+( # (SKIP|ERROR|XFAIL) [^#]*)?")));
  for (const char* end : {"List of all partitions:", "not syncing: VFS:", "reboot: System halted"})
    EXPECT_FALSE(contains(text, end)) << end;
}

void expect_no_formula(const std::string& text, std::size_t rows) {
  const CsvRows table = read_csv(text);
  EXPECT_THAT(table, SizeIs(rows));
  EXPECT_THAT(split(text, "\n"), SizeIs(rows + 1));
  for (const auto& row : table) {
    for (const auto& [heading, field] : row)
      EXPECT_THAT(join({heading, field}, ";"), Not(ContainsRegex("(^|;)[ \"]*[-=+@]")));
  }
}

template <typename Document>
void expect_text_stays_text(std::span<const OutputFormat<Document>> formats, const Document& document,
                            std::size_t rows, const std::string& failures) {
  for (const auto& [name, file, render, why_empty] : formats) {
    SCOPED_TRACE(name);
    const std::string text = render(document, {.colour = true});
    if (text.empty() && !why_empty.empty()) continue;
    EXPECT_TRUE(contains(text, "PWNED"));
    expect_harmless_on_a_terminal(text);
    if (name == "json" || name == "gbench") {
      EXPECT_TRUE(json::accept(text));
    }
    if (name == "junit" || name == "svg") expect_only_our_xml(text);
    if (name == "markdown") expect_only_our_markdown(text);
    if (name == "ktap") expect_only_our_ktap(text, failures);
    if (name == "csv") expect_no_formula(text, rows);
    if (name == "benchfmt") {
      EXPECT_THAT(read_benchfmt(text), SizeIs(4));
    }
  }
}

TEST(Formats, KeepHostileTextAsText) {
  Result result = made_up::result_saying(hostile, hostile);
  expect_text_stays_text(report_formats(), result, 6, "Tests: 7 Failed: 3");
  expect_text_stays_text(validation_formats(), made_up::validation_saying(hostile, hostile), 10,
                         "Tests: 10 Failed: 7");

  // A change point, and then a break.
  HistoryBuilder builder;
  for (int day = 0; day < 3; ++day) {
    builder.add(hostile, result);
    result.created += hostile;
    result.cells[0].metrics[metric::cost].value *= 2;
    (day == 0 ? result.kernels[0].environment.release : result.cells[0].setup[hostile]) += "2";
  }
  History history = builder.finish();
  history.folder = hostile;
  history.unreadable = {{hostile, hostile}};
  expect_text_stays_text(history_formats(), history, 0, "");
}

}  // namespace
}  // namespace tracegate
