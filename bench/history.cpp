// How long `history` takes over years of nightly results.

#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <random>

#include "base/error.h"
#include "markdown.h"
#include "model/documents.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

constexpr int result_count = 1000;
constexpr int first_slower = 600;
constexpr std::size_t variants = 16;

// Writing a result takes far longer than reading it here, so the nights share a few texts.
Strings jittered_texts(Result result, double factor_of_first_cell, std::mt19937& random) {
  std::uniform_real_distribution jitter(0.9995, 1.0005);
  result.cells.front().metrics.at(metric::cost).value *= factor_of_first_cell;
  Strings texts;
  while (texts.size() < variants) {
    Result copy = result;
    for (Cell& cell : copy.cells) {
      const double factor = jitter(random);
      for (auto& [name, figure] : cell.metrics) figure.value *= factor;
    }
    texts.push_back(result_to_json(copy));
  }
  return texts;
}

// Returns the bytes of one.
std::size_t store_results(const Result& result, const fs::path& folder) {
  std::mt19937 random(1);
  const Strings before = jittered_texts(result, 1, random);
  const Strings after = jittered_texts(result, 1.17, random);
  for (int night = 0; night < result_count; ++night) {
    std::string text = (night < first_slower ? before : after)[random() % variants];
    text.replace(
        text.find(result.created), result.created.size(),
        fmt::format("{}-{:02}-{:02}T03:00:00Z", 2020 + night / 336, 1 + night / 28 % 12, 1 + night % 28));
    const fs::path file = folder / std::to_string(night) / "result.json";
    create_folder(file.parent_path());
    if (!(std::ofstream(file) << text << std::flush)) throw Error("cannot write " + file.string());
  }
  return before.front().size();
}

}  // namespace

void history_speed() {
  constexpr int runs = 5;
  Strings suite{source_file("scenarios"), "--no-baseline"};
  for (const std::string& kernel : kernels()) suite = suite + Strings{"--kernel", kernel};
  const Result result = run(suite);
  const TempFolder scratch;
  const std::size_t size = store_results(result, scratch.path() / "runs");

  MarkdownTable table({"What", ">Measured"});
  for (const Strings& options : {Strings{}, Strings{"--out", scratch.path() / "out"}}) {
    std::vector<double> seconds;
    for (int i = 0; i < runs; ++i) {
      const auto start = std::chrono::steady_clock::now();
      const std::string text = output_of(tracegate_command({"history", scratch.path() / "runs"}) + options);
      seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      if (!text.ends_with(fmt::format("{} cells: 1 change point, 0 drifts\n", result.cells.size())))
        throw Error("history did not find just the planted change:\n" + last_lines(text, 20));
    }
    std::ranges::sort(seconds);
    const double median = seconds[runs / 2];
    table.add({options.empty() ? "`history DIR`" : "The same with `--out`, for the JSON and the page",
               fmt::format("{:.2f} s ({:.2f} to {:.2f})", median, seconds.front(), seconds.back())},
              {"under 5 s", median < 5});
  }
  print_paragraph(fmt::format("{} results of {} cells and {} KiB each. Median and range of {} runs.",
                              result_count, result.cells.size(), size / 1024, runs));
  table.print();
}

}  // namespace tracegate::bench
