// Whether verdicts on the wall clock can be trusted: false alarms, and planted slowdowns.

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "markdown.h"
#include "model/documents.h"
#include "parts.h"
#include "sys/machine.h"
#include "tool.h"
#include "verdict_runs.h"

namespace tracegate::bench {
namespace {

using Kind = VerdictRuns::Kind;

struct Share {
  unsigned hits = 0;
  unsigned of = 0;

  void count(bool is_hit) {
    hits += is_hit ? 1 : 0;
    ++of;
  }
  double value() const { return static_cast<double>(hits) / of; }
  std::string text() const {
    return of == 0 ? "not measured" : fmt::format("{} of {} ({})", hits, of, format_percent(value()));
  }
};

struct Planted {
  Share failed;
  Share passed;
};

// Of one condition of the machine.
struct Findings {
  Share failing_runs;
  Share inconclusive_cells;
  Share runs_with_load;
  Planted control;
  Planted traced;
  Share u_test_different;
  Share u_test_slower;
};

Result load(const fs::path& file) {
  return result_from_json(read_file(file), file.native());
}

void add_u_test(const VerdictRuns& runs, Findings& findings) {
  const std::vector<fs::path> files = runs.files(Kind::google);
  if (files.empty()) return;
  // Debian's modules are not those of another Python on PATH.
  const Strings command{"/usr/bin/python3", "-B", source_file("bench/reference/u_test.py"),
                        runs.google_baseline()};
  for (const std::string& line : split(output_of(command + Strings(files.begin(), files.end())), "\n")) {
    findings.u_test_different.count(split(line).at(0) != "0");
    findings.u_test_slower.count(split(line).at(1) != "0");
  }
}

Findings findings_of(const VerdictRuns& runs) {
  Findings findings;
  for (const fs::path& file : runs.files(Kind::unchanged)) {
    const Result result = load(file);
    findings.failing_runs.count(result.verdict == Verdict::fail);
    for (const Cell& cell : result.cells)
      findings.inconclusive_cells.count(cell.judgement.status == Status::inconclusive);
    findings.runs_with_load.count(
        std::ranges::any_of(result.kernels.at(0).warnings,
                            [](const Disturbance& one) { return one.kind == Disturbance::Kind::load; }));
  }
  for (const fs::path& file : runs.files(Kind::planted)) {
    for (const Cell& cell : load(file).cells) {
      if (!cell.planted) continue;
      Planted& planted = cell.is_control() ? findings.control : findings.traced;
      planted.failed.count(cell.judgement.status == Status::fail);
      planted.passed.count(cell.judgement.status == Status::pass);
    }
  }
  add_u_test(runs, findings);
  return findings;
}

void print_table(const Findings& idle, const Findings& busy) {
  MarkdownTable table({"What", ">Idle", ">Busy"});
  table.add({"Unchanged: runs that fail", idle.failing_runs.text(), busy.failing_runs.text()},
            {"at most 1%", 100 * (idle.failing_runs.hits + busy.failing_runs.hits) <=
                               idle.failing_runs.of + busy.failing_runs.of});
  table.add({"Unchanged: inconclusive cells", idle.inconclusive_cells.text(), busy.inconclusive_cells.text()},
            {"under 10% when idle", idle.inconclusive_cells.value() < 0.1});
  const auto add_planted = [&](const std::string& where, const Planted& when_idle, const Planted& when_busy) {
    table.add({"10% planted in " + where + ": fails", when_idle.failed.text(), when_busy.failed.text()},
              {"90% when idle and 80% when busy",
               when_idle.failed.value() >= 0.9 && when_busy.failed.value() >= 0.8});
    table.add({"10% planted in " + where + ": passes", when_idle.passed.text(), when_busy.passed.text()},
              {"none", when_idle.passed.hits + when_busy.passed.hits == 0});
  };
  add_planted("a control", idle.control, busy.control);
  add_planted("a traced cell", idle.traced, busy.traced);
  table.add({"Google Benchmark's U test, unchanged: runs with a difference", idle.u_test_different.text(),
             busy.u_test_different.text()});
  table.add({"The same, counting only what is also over 5% slower", idle.u_test_slower.text(),
             busy.u_test_slower.text()});
  table.add({"Unchanged: runs that warned of load", idle.runs_with_load.text(), busy.runs_with_load.text()});
  table.print();
}

struct Choice {
  Strings halves;
  unsigned runs = 100;
  bool makes_load = true;
  fs::path state = built_file("verdicts");
};

Choice parse(const Strings& words) {
  Choice choice;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool has_value = word + 1 != words.end();
    if (is_one_of(*word, {"idle", "busy", "table"})) {
      choice.halves.push_back(*word);
    } else if (*word == "--no-load") {
      choice.makes_load = false;
    } else if (*word == "--state" && has_value) {
      choice.state = fs::absolute(*++word);
    } else if (*word == "--runs" && has_value && parse_unsigned(word[1]) > 0U) {
      choice.runs = static_cast<unsigned>(parse_unsigned(*++word).value_or(0));
    } else {
      throw InputError(
          "usage: scripts/benchmark verdicts [idle] [busy] [table] [--runs N] [--state DIR] [--no-load]");
    }
  }
  if (choice.halves.empty()) choice.halves = {"idle", "busy"};
  return choice;
}

}  // namespace

void wall_verdicts(const Strings& arguments) {
  const Choice choice = parse(arguments);
  const VerdictRuns idle(choice.state, false, choice.runs);
  const VerdictRuns busy(choice.state, true, choice.runs);
  if (is_one_of("idle", choice.halves)) idle.measure();
  if (is_one_of("busy", choice.halves)) busy.measure(choice.makes_load);

  fmt::print("### Verdicts on the wall clock\n\n`scripts/benchmark verdicts{}`\n",
             choice.makes_load ? "" : " --no-load");
  print_paragraph(
      fmt::format(R"(Measured on Linux {}, {}, {} CPUs. The suite has 10 cells: {},
each untraced and under `perf-stat` with two software counters. The tolerance is 5% and the time budget 5 s a cell.
Each half stores one baseline on the idle machine, at three times that budget,
and holds all its runs to it.
{}
A planted run is of the whole suite, with 10% more system calls in one control and one traced cell; the workloads
take turns.)",
                  trim(read_file("/proc/sys/kernel/osrelease")), cpu_info("model name"),
                  allowed_cpus().size(), join({verdict_workloads.begin(), verdict_workloads.end()}, ", "),
                  choice.makes_load
                      ? "The busy half then starts one thread on each CPU that computes and writes to 4 MiB."
                      : "In the busy half, other programs made the load."));
  print_table(findings_of(idle), findings_of(busy));
  print_paragraph(
      "The U test is that of Google Benchmark's `compare.py`, at its default level of 0.05, on CPU time. "
      "After each\n"
      "unchanged run, the five untraced workloads get 10 repetitions of at least 5 ms, which are compared "
      "with 10 that\n"
      "were stored with the baseline.");
}

}  // namespace tracegate::bench
