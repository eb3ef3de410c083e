// The shipped suite is saved as a baseline, and run again under changes that should not move it.

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <thread>

#include "base/units.h"
#include "cache/cache.h"
#include "markdown.h"
#include "parts.h"
#include "sys/machine.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

struct Rerun {
  std::string condition;
  Result result;
};

// Takes memory early in the boot, which moves all that is allocated later.
constexpr const char* harmless_parameter = "log_buf_len=1M";

double allowed_change(const std::string& scenario) {
  if (scenario == "fork") return 0.015;
  return scenario == "pipe" || scenario == "page-fault" ? 0.005 : 0.001;
}

std::vector<std::jthread> keep_cpus_busy() {
  std::vector<std::jthread> threads(allowed_cpus().size());
  for (std::jthread& thread : threads) {
    thread = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  return threads;
}

std::set<std::string> snapshot_checksums(const ColdCache& cache) {
  std::set<std::string> checksums;
  for (const fs::path& file : list_folder(Cache(cache.path()).snapshots())) {
    if (file.extension() == ".checksum") checksums.insert(read_file(file));
  }
  return checksums;
}

// Over all kernels and tracers.
double worst_change(const Result& first, const Result& again, const std::string& scenario) {
  double worst = 0;
  for (std::size_t i = 0; i < first.cells.size(); ++i) {
    if (first.cells[i].scenario != scenario) continue;
    const double ratio = value_of(again.cells.at(i), metric::cost) / value_of(first.cells[i], metric::cost);
    worst = std::max(worst, std::abs(ratio - 1));
  }
  return worst;
}

bool has_same_samples(const Result& first, const Result& again) {
  return std::ranges::equal(first.cells, again.cells,
                            [](const Cell& a, const Cell& b) { return a.samples.cost == b.samples.cost; });
}

void print_changes(const Result& first, const std::vector<Rerun>& reruns) {
  Strings headings{"Scenario"};
  for (const Rerun& rerun : reruns) headings.push_back(">" + rerun.condition);
  MarkdownTable table(headings);

  std::set<std::string> scenarios;
  for (const Cell& cell : first.cells) scenarios.insert(cell.scenario);
  for (const std::string& scenario : scenarios) {
    Strings row{scenario};
    bool is_met = true;
    for (const Rerun& rerun : reruns) {
      const double change = worst_change(first, rerun.result, scenario);
      row.push_back(format_percent(change));
      is_met = is_met && change <= allowed_change(scenario);
    }
    table.add(row, {"within " + format_percent(allowed_change(scenario)), is_met});
  }

  Strings failures{fmt::format("False failures in {} cells", first.cells.size())};
  Strings identical{"Every cost sample identical"};
  bool all_pass = true;
  for (const auto& [condition, result] : reruns) {
    const auto count = std::ranges::count_if(
        result.cells, [](const Cell& cell) { return cell.judgement.status != Status::pass; });
    failures.push_back(std::to_string(count));
    all_pass = all_pass && count == 0;
    identical.emplace_back(has_same_samples(first, result) ? "yes" : "no");
  }
  table.add(failures, {"none", all_pass});
  table.add(identical);
  table.print();

  for (const auto& [condition, result] : reruns) {
    for (const Cell& cell : result.cells) {
      if (cell.judgement.status == Status::pass) continue;
      print_paragraph(fmt::format("{}, `{}`: {}", condition, cell.path(), cell.judgement.reason));
    }
  }
}

}  // namespace

void repeatability() {
  const TempFolder scratch;
  const fs::path ballast = scratch.path() / "ballast";
  write_file_atomically(ballast, std::string(1'000'000, 'x'));
  Strings suite{source_file("scenarios"), "--baseline", scratch.path() / "baselines"};
  for (const std::string& kernel : kernels()) suite.push_back("--kernel=" + kernel);

  const ColdCache cache;
  const Result first = run(suite + Strings{"--save-baseline"}, cache.variables());
  std::vector<Rerun> reruns;

  const ColdCache other;
  reruns.push_back({"New snapshot", run(suite, other.variables())});
  const bool same_boot = snapshot_checksums(other) == snapshot_checksums(cache);
  reruns.push_back({fmt::format("Booted with `{}`", harmless_parameter),
                    run(suite + Strings{"--append", harmless_parameter}, other.variables())});
  reruns.push_back({"1 MB more carried", run(suite + Strings{"--carry", ballast}, cache.variables())});
  {
    const std::vector<std::jthread> load = keep_cpus_busy();
    reruns.push_back({"All CPUs busy", run(suite, cache.variables())});
  }

  print_paragraph(fmt::format(
      "The largest change of cost from a first run, over both kernels and all tracers. The new snapshot's\n"
      "files were {} the first run's.",
      same_boot ? "bit-identical to" : "not bit-identical to"));
  print_changes(first, reruns);
}

}  // namespace tracegate::bench
