// A kernel parameter that does nothing still moves every allocation of the boot, and so the state in which
// each cell starts. No shipped scenario may fail for that.

#include <fmt/format.h>

#include <cstdio>

#include "markdown.h"
#include "model/documents.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {

namespace {

void try_dummy_parameters(const std::string& title, const fs::path& state, const Strings& suites) {
  constexpr unsigned parameters = 20;
  const std::string& kernel = kernels().back();
  const auto kept_run = [&](const std::string& name, const Strings& options) {
    const fs::path file = state / (name + ".json");
    if (fs::exists(file)) return result_from_json(read_file(file), file.native());
    fmt::print(stderr, "{}\n", name);
    Result result = run(Strings{"--kernel", kernel, "--timeout", "10m", "--baseline", state / "baselines"} +
                        suites + options);
    write_file_atomically(file, result_to_json(result));
    return result;
  };

  const std::size_t cells = kept_run("baseline", {"--save-baseline"}).cells.size();
  std::map<Status, unsigned> statuses;
  unsigned improved = 0;
  for (unsigned number = 1; number <= parameters; ++number) {
    const std::string parameter = fmt::format("nothing={}", number);
    for (const Cell& cell : kept_run(parameter, {"--append", parameter}).cells) {
      ++statuses[cell.judgement.status];
      improved += cell.judgement.improved ? 1 : 0;
    }
  }

  print_paragraph(
      fmt::format("The {} cells of {} on {}, booted with `nothing=1` to `nothing={}`\n"
                  "and judged against one baseline.",
                  cells, title, kernel, parameters));
  MarkdownTable table({">Pass", ">Of those, improved", ">Inconclusive", ">Fail", ">Error"});
  table.add({std::to_string(statuses[Status::pass]), std::to_string(improved),
             std::to_string(statuses[Status::inconclusive]), std::to_string(statuses[Status::fail]),
             std::to_string(statuses[Status::error])});
  table.print();
}

}  // namespace

void dummy_parameters() {
  try_dummy_parameters("the quick and full suites", built_file("dummy-parameters"),
                       {source_file("scenarios"), source_file("scenarios/full")});
}

void dummy_parameters_of_kernel_suite() {
  try_dummy_parameters("`scenarios/kernel/`", built_file("dummy-parameters/kernel"),
                       {source_file("scenarios/kernel")});
}

}  // namespace tracegate::bench
