#include <gmock/gmock.h>
#include <unistd.h>

#include <pugixml.hpp>

#include "base/files.h"
#include "judge/history/history.h"
#include "judge/judge.h"
#include "report/formats.h"
#include "report/history/formats.h"
#include "report/html_page.h"
#include "support/results.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* awkward = R"(</script><!--"'><img src=x onerror=f()>&amp{0})";

Profile profile_of(const Costs& stacks) {
  Profile profile{.stacks = stacks};
  for (const auto& [stack, cost] : stacks) profile.functions[stack.substr(stack.rfind(';') + 1)] += cost;
  return profile;
}

// The control's cost went from 1,000 to 2,000, mostly in memset.
Result regression(bool has_reference_stacks) {
  const Costs before{{"main;sys_open;lookup", 400}, {"main;sys_close", 500}, {"main;gone", 100}};
  const Costs after{{"main;sys_open;lookup", 400}, {"main;sys_close", 500}, {"main;sys_open;memset", 1100}};
  Result result = made_up::result(made_up::guest("k"), 2000, 3000);
  result.kernels[0].environment.command_line += " init_on_free=1";
  judge(result, {made_up::baselines_of(made_up::result()), "baselines"}, false);
  Cell& control = result.cells[0];
  control.profile = profile_of(after);
  control.judgement.explanation = {
      {"memset", 0, 1100, true}, {"gone", 100, 0}, {"lookup", 400, 400}, {"sys_close", 500, 500}};
  if (has_reference_stacks) control.judgement.reference_stacks = before;
  for (const std::uint64_t latency : {2000, 2000, 9000}) control.samples.latency.record(latency);
  return result;
}

// With markup, and a word that is wider than any screen, wherever text comes from outside.
Result awkward_result() {
  const std::string text = awkward + std::string(300, 'w') + "\x1b\xff";
  Result result = regression(true);
  KernelRun& kernel = result.kernels[0];
  kernel.label = kernel.spec = kernel.environment.release = kernel.environment.command_line = text;
  result.judged_against = result.created = text;
  result.command = {text};
  result.notes = {text + ": " + text};
  for (Cell& cell : result.cells) {
    cell.kernel = cell.scenario = text;
    cell.judgement.reason = fmt::format("{0}\n{0}", text);
    cell.warnings = {text};
    cell.profile = profile_of({{"main;" + text, 2000}});
    cell.judgement.explanation = cell.judgement.overhead_explanation = {{text, 1000, 2000}};
    made_up::add_counter(cell, text, 1);
  }
  result.cells[1].tracer = text;
  return result;
}

Validation awkward_validation() {
  const std::string text = awkward + std::string(300, 'w');
  const Finding finding{1, 2, 3, text, text + "\n" + text, {text}};
  return {.command = {text},
          .stimulus = text,
          .kernels = {made_up::guest(text)},
          .probes = {{.name = text,
                      .source = text,
                      .kernel = text,
                      .status = ProbeStatus::suspect,
                      .finding = finding,
                      .notes = {finding},
                      .samples = {text}}},
          .verdict = Verdict::fail};
}

// Twelve nights. The control's cost jumps on the fifth and its set-up changes on the tenth, while the
// tracer's overhead creeps. `text` stands wherever text comes from outside.
History twelve_nights(const std::string& text) {
  HistoryBuilder builder;
  for (int night = 1; night <= 12; ++night) {
    const double untraced = night < 5 ? 1000 : 1200;
    Result result{.created = fmt::format("2026-01-{:02}T03:00:00Z", night)};
    made_up::add_scenario(result, made_up::guest(text, night < 5 ? "6.12" : text), text, untraced,
                          {{text, untraced + 500 + 6 * night}});
    if (night >= 10) result.cells[0].setup[text] = text;
    judge(result, {}, false);
    builder.add(text, result);
  }
  History history = builder.finish();
  history.folder = text;
  history.unreadable = {{text, text}};
  return history;
}

std::string section(const std::string& page, const std::string& id) {
  const std::size_t start = page.find("<section id=\"" + id);
  return start == std::string::npos ? "" : page.substr(start, page.find("</section>", start) - start);
}

// What a reader without scripts gets: the words, one space apart.
std::string words_of(std::string markup) {
  bool in_tag = false;
  for (char& c : markup) {
    const bool is_markup = in_tag || c == '<';
    in_tag = is_markup && c != '>';
    if (is_markup) c = ' ';
  }
  return join(split(markup), " ");
}

TEST(Html, MarkupEscapesAllButMarkup) {
  EXPECT_EQ(html::markup("<p>{}{}{:.1f}</p>", "<'&\">\x1b", html::Markup{"<br>"}, 1.0).source,
            "<p>&#60;&#39;&#38;&#34;&#62;\\x1b<br>1.0</p>");
}

TEST(Html, AFailureComesFirstWithItsFunctionsAndWhatDiffers) {
  const std::string page = render_html(regression(false), {});
  EXPECT_EQ(page.find("<section"), page.find("<section id=\"failures\""));
  EXPECT_THAT(words_of(section(page, "failures")),
              AllOf(HasSubstr("cost grew by 1,000 instructions"),
                    HasSubstr("memset rep 0 1,100 +1,100 gone 100 0 -100 2 other functions 900 900 0 "
                              "Sum 1,000 2,000 +1,000"),
                    HasSubstr("command line adds init_on_free=1"), Not(HasSubstr("Sampled"))));
  EXPECT_THAT(words_of(section(page, "changes")), HasSubstr("k/read/none cost 1,000 \u2192 2,000"));
  EXPECT_THAT(words_of(section(page, "latency")), HasSubstr("none operation 3 2,000 2,040"));
}

TEST(Html, ATracedCellShowsItsOverheadAndWhetherItWasSampled) {
  Result result = regression(false);
  result.cells[1].profile = {.sampled = true, .functions = {{"count [bpf]", 1000}}};
  result.cells[1].judgement.overhead_explanation = {{"count [bpf]", 0, 1000}};
  EXPECT_THAT(words_of(section(render_html(result, {}), "functions")),
              AllOf(HasSubstr("untraced traced overhead count [bpf] 0 1,000 +1,000"), HasSubstr("Sampled")));
}

TEST(Html, FurtherMetricsStandBesideTheCountsAndEmulatedTimeIsMarked) {
  KernelRun emulated = made_up::guest("k");
  emulated.clock = Clock::wall;
  Result result = made_up::result(emulated);
  result.cells[1].metrics[metric::attach_time] = made_up::figure(4200, "ns");
  judge(result, {}, false);
  EXPECT_THAT(words_of(section(render_html(result, {}), "costs")),
              AllOf(HasSubstr("0 lost; attach_time 4,200 emulated ns"), Not(HasSubstr("p50"))));
}

TEST(Html, ACellThatLostEventsShowsNoFigure) {
  Result result = made_up::result(made_up::guest("k"), 1000, 1777);
  result.cells[1].events.lost = 5;
  result.cells[1].profile = profile_of({{"main", 1777}});
  result.cells[1].samples.latency.record(1777);
  judge(result, {made_up::baselines_of(made_up::result())}, false);
  EXPECT_THAT(words_of(render_html(result, {})), AllOf(HasSubstr("invalid"), Not(HasSubstr("777"))));
}

TEST(Html, ThePageStaysSmallAndKeepsAFailureThatComesLast) {
  Costs stacks;
  for (int i = 0; i < 600; ++i) stacks[fmt::format("main;a{};b{};c{}", i % 7, i, i)] = 1 + i / 7.0;
  const Profile profile = profile_of(stacks);
  Result result;
  for (int i = 0; i < 200; ++i) {
    made_up::add_scenario(result, made_up::guest("k"), fmt::format("s{}", i), 1000,
                          {{"a", 1100}, {"b", 2000}, {"c", 9000}, {"d", 90000}});
  }
  const std::vector<Baseline> baselines = made_up::baselines_of(result);
  result.cells.back().metrics.at(metric::overhead).value *= 2;
  judge(result, {baselines}, false);
  for (Cell& cell : std::span(result.cells).last(110)) cell.profile = profile;
  for (Cell& cell : result.cells) cell.samples.latency.record(1000);

  const std::string page = render_html(result, {});
  EXPECT_LT(page.size(), 3'000'000);
  for (const char* id : {"changes", "latency", "functions", "flames"}) {
    EXPECT_THAT(section(page, id), AllOf(HasSubstr("k/s199"), HasSubstr("Left out"))) << id;
  }
}

TEST(Chart, PlacesOverheadOnALogScaleAndKeepsUnitsApart) {
  Result result;
  made_up::add_scenario(result, made_up::guest(awkward), "read", 1000,
                        {{"dear", 11'000}, {"cheap", 1100}, {"middle", 2000}, {"absent", 0}});
  made_up::set_unmeasured(result.cells.back(), Outcome::unsupported, "no");
  made_up::add_scenario(result, made_up::host(), "read", 100, {{"cheap", 99}});
  judge(result, {}, false);

  pugi::xml_document chart;
  ASSERT_TRUE(chart.load_string(render_svg(result, {}).c_str()));
  std::vector<double> places;
  for (const pugi::xpath_node& mark : chart.select_nodes("//path[@class='k0']/@transform")) {
    places.push_back(std::stod(split(mark.attribute().value(), "( ").at(1)));
  }
  // Each panel's legend has a mark too.
  ASSERT_EQ(places.size(), 5);
  EXPECT_GT(places[2] - places[1], 100);
  EXPECT_NEAR(places[3] - places[2], places[2] - places[1], 0.2);
  EXPECT_EQ(chart.select_nodes("//path[@class='k0 below']").size(), 1);
  EXPECT_THAT(words_of(render_svg(result, {})),
              AllOf(HasSubstr("cheap 100 middle 1,000 dear 10,000 absent unsupported"),
                    HasSubstr("in instructions/op"), HasSubstr("in ns/op")));
}

TEST(Folded, HasOneLineForEachStackWithAWholeWeight) {
  Result result = made_up::result(made_up::guest("a;b"));
  EXPECT_EQ(render_folded(result, {}), "");
  result.cells[1].profile =
      profile_of({{"main;read [libc.so.6]", 12.5}, {"main;tick", 0.0001}, {"main;two\nlines 2", 0.02}});
  EXPECT_THAT(split(render_folded(result, {}), "\n"),
              ElementsAre("a:b;read;ebpf;main;read [libc.so.6] 12500", "a:b;read;ebpf;main;two lines_2 20"));
  result.cells[1].events.lost = 1;
  EXPECT_EQ(render_folded(result, {}), "");
}

// Opens a page that holds the frames and html_checks.js.
Captured browse(const html::Markup& frames) {
  const TempFolder temp;
  const html::Markup script{read_file(SOURCE_DIR "/tests/report/result/html_checks.js")};
  write_file_atomically(
      temp.path() / "all.html",
      html::markup(R"(<!DOCTYPE html><meta charset="utf-8"><body data-awkward="{}">{}<script>{}</script>)",
                   awkward, frames, script)
          .source);
  Strings command = split(
      "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
      "--disable-component-update --disable-sync --enable-logging=stderr --dump-dom");
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  command.push_back("--user-data-dir=" + (temp.path() / "profile").native());
  command.push_back("file://" + (temp.path() / "all.html").native());
  return capture({.command = command}, std::chrono::minutes(3));
}

// One test, since Chromium is slow to start.
TEST(Browser, PagesWorkOfflineOnAnyScreen) {
  const auto frame = [](const char* id, int width, const char* scheme, const std::string& page) {
    return html::markup(R"(<iframe id="{}" width="{}" style="color-scheme: {}" srcdoc="{}"></iframe>)", id,
                        width, scheme, page);
  };
  html::Markup frames = frame("against", 1200, "light", render_html(regression(true), {}));
  frames += frame("stored", 360, "dark", render_html(regression(false), {}));
  frames += frame("awkward", 360, "light", render_html(awkward_result(), {}));
  frames += frame("validation", 360, "light", render_validation_html(awkward_validation(), {}));
  frames += frame("history", 1200, "dark", render_history_html(twelve_nights("k"), {}));
  frames += frame("awkward-trends", 360, "light",
                  render_history_html(twelve_nights(awkward + std::string(300, 'w')), {}));
  const Captured browser = browse(frames);
  ASSERT_TRUE(browser.status.success()) << browser.errors;
  // Script errors, and whatever the policy refused.
  EXPECT_THAT(browser.errors, Not(HasSubstr(":CONSOLE")));

  const std::string seen = browser.output.substr(browser.output.rfind("</script>"));
  for (const char* page : {"against", "stored", "awkward", "validation"})
    EXPECT_THAT(seen, HasSubstr(fmt::format("{}.verdict=FAIL;", page)));
  for (const char* page : {"against", "stored", "awkward", "validation", "history", "awkward-trends"}) {
    for (const char* fact : {"requests=0", "overflow=0", "injected=0"}) {
      EXPECT_THAT(seen, HasSubstr(fmt::format("{}.{};", page, fact)));
    }
  }
  for (const char* fact :
       {"against.background=rgb(255, 255, 255);", "stored.background=rgb(15, 19, 24);",
        "awkward.quotes=true;", "awkward.frame=true;", "validation.quotes=true;", "first.view=change;",
        "first.grew=\u25b2 memset +1,100;", "first.width=75;", "zoomed.widths=100,73,0;",
        "down.focus=memset;", "left.focus=lookup;", "reset.width=75;", "slash.focus=flame-search;",
        "search.matches=Matching frames: 3, with 2,000 instructions/op, 100.0% of all.;",
        "before.widths=0,10;", "before.fell=\u25bc gone -100;", "stored.grew=\u25b2 memset +1,100;",
        "stored.legend=true;"}) {
    EXPECT_THAT(seen, HasSubstr(fact));
  }
  // A plot is 272 by 76, from (62, 16). The fifth night lies 4/11 along it.
  for (const char* fact :
       {"history.verdict=Costs rose;", "history.findings=drift,break,change;",
        "history.links=k/k,k/none,k/none;", "history.marks=step bad+break,drift bad;",
        "history.levels=62,16,272,76;", "history.step=161;", "history.tip=change of +20.0%, 1,000 to 1,200;",
        "history.stroke=rgb(108, 178, 255);", "awkward-trends.quotes=true;"}) {
    EXPECT_THAT(seen, HasSubstr(fact));
  }
}

}  // namespace
}  // namespace tracegate
