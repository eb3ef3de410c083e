#include "cli/results.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/earlier_reports.h"
#include "cli/terminal.h"
#include "judge/baseline/baseline_store.h"
#include "model/documents.h"
#include "report/formats.h"
#include "report/history/formats.h"

namespace tracegate {
namespace {

// With nothing to write, an earlier run's file goes, or it would pass for this one's.
void store(const fs::path& file, std::string_view text) {
  if (!text.empty()) {
    write_file_atomically(file, text);
  } else if (unlink(file.c_str()) != 0 && errno != ENOENT) {
    throw Error(fmt::format("cannot remove {}: {}", file.native(), errno_text(errno)));
  }
  unlink(set_aside_name(file).c_str());
}

template <typename Document>
void publish_as(std::span<const OutputFormat<Document>> formats, const Document& document,
                const std::string& format, const fs::path& out) {
  // Each file, and the printing, is tried even if another fails: a measurement may have taken an hour.
  std::string problem;
  for (const OutputFormat<Document>& known : formats) {
    try {
      if (!out.empty() && !known.file_name.empty()) store(out / known.file_name, known.render(document, {}));
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  for (const OutputFormat<Document>& known : formats) {
    if (known.name != format) continue;
    const std::string text = known.render(document, output_style());
    if (text.empty() && !known.why_empty.empty()) tell(known.why_empty);
    print(text);
  }
  if (!problem.empty()) throw Error(problem);
}

}  // namespace

Result load_result(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / "result.json" : path;
  return result_from_json(read_document_file(file), file.native());
}

fs::path newest_document(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path;
  // A file that is missing has the oldest time.
  const bool is_validation = fs::last_write_time(path / "validation.json", ignored) >
                             fs::last_write_time(path / "result.json", ignored);
  return path / (is_validation ? "validation.json" : "result.json");
}

void publish(const Result& result, const std::string& format, const fs::path& out) {
  publish_as(report_formats(), result, format, out);
}

void publish(const Validation& validation, const std::string& format, const fs::path& out) {
  publish_as(validation_formats(), validation, format, out);
}

void publish(const History& history, const std::string& format, const fs::path& out) {
  publish_as(history_formats(), history, format, out);
}

void require_writable(const fs::path& folder) {
  fs::path existing = fs::absolute(folder);
  for (std::error_code ignored; !fs::exists(existing, ignored);) existing = existing.parent_path();
  if (access((existing / ".").c_str(), W_OK) != 0) {
    throw InputError(fmt::format("cannot write to {}: {}", folder.native(), errno_text(errno)));
  }
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts));
  return text.data();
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

void sign(Result& result, const Options& options) {
  result.title = options.title;
  result.tool_version = TRACEGATE_VERSION;
  result.created = utc_now();
  result.command = options.typed;
}

}  // namespace tracegate
