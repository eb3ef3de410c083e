#include "cli/results.h"

#include <fmt/core.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "judge/baseline_store.h"
#include "model/documents.h"
#include "report/formats.h"

namespace tracegate {

Result load_result(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / "result.json" : path;
  try {
    return result_from_json(read_file(file), file.native());
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
}

void publish(const Result& result, const std::string& format, const fs::path& out) {
  // Each of the two is tried even if the other fails: a measurement may have taken an hour.
  std::string problem;
  try {
    for (const ReportFormat& known : report_formats()) {
      if (!out.empty() && !known.file_name.empty())
        write_file_atomically(out / known.file_name, known.render(result, {}));
    }
  } catch (const Error& error) {
    problem = error.what();
  }
  for (const ReportFormat& known : report_formats()) {
    if (known.name == format) print(known.render(result, output_style()));
  }
  if (!problem.empty()) throw Error(problem);
}

std::size_t save_baselines(const Result& result, const Options& options) {
  const BaselineStore::Saved saved = BaselineStore(options.baseline_folder()).save(result);
  for (const std::string& skipped : saved.skipped) tell("not saved: " + skipped);
  tell(fmt::format("saved {} cell{} as baselines in {}", saved.cells, saved.cells == 1 ? "" : "s",
                   options.baseline_folder()));
  return saved.cells;
}

int exit_code_of(Verdict verdict) {
  if (verdict == Verdict::pass) return exit_code::pass;
  return verdict == Verdict::fail ? exit_code::fail : exit_code::incomplete;
}

}  // namespace tracegate
