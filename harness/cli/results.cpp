#include "cli/results.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <ctime>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "judge/baseline/baseline_store.h"
#include "judge/pricing.h"
#include "model/documents.h"
#include "report/formats.h"
#include "report/history/formats.h"

namespace tracegate {
namespace {

// Where an earlier run's report lies until this run's is written.
fs::path set_aside_name(const fs::path& report) {
  return report.native() + ".previous";
}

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

Strings file_names_of(const auto& formats) {
  Strings names;
  for (const auto& format : formats) {
    if (!format.file_name.empty()) names.emplace_back(format.file_name);
  }
  return names;
}

// A pipe is left unread, since the command has yet to read it.
bool names_validation(const std::string& word) {
  const fs::path file = newest_document(word);
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && is_validation_json(try_read_file(file).value_or(""));
}

}  // namespace

Result load_result(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / "result.json" : path;
  return result_from_json(read_document_file(file), file.native());
}

Result priced_as_asked(Result result, const Options& options) {
  if (!options.machine.empty()) {
    const MachineProfile machine = choose_machine(options);
    if (std::ranges::none_of(result.cells, [](const Cell& cell) { return cell.cpu_events.has_value(); }))
      tell("warning: the result has no counts of CPU events for --machine to price");
    price_anew(result, machine);
  }
  if (const std::optional<double> rate = choose_rate(options)) {
    result.rate = rate;
    price_cells(result);
  }
  return result;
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

void set_earlier_reports_aside(const Strings& words) {
  if (words.size() < 2 || !is_one_of(words[1], {"run", "validate", "merge", "compare", "report"})) return;
  std::string out = is_one_of(words[1], {"compare", "report"}) ? "" : Options().out_folder();
  std::vector<fs::path> inputs;
  bool writes_validation = words[1] == "validate";
  for (auto word = words.begin() + 2; word != words.end(); ++word) {
    if (*word == "--out" && word + 1 != words.end()) {
      out = *++word;
    } else if (word->starts_with("--out=")) {
      out = word->substr(word->find('=') + 1);
    } else {
      writes_validation = writes_validation || (words[1] == "report" && names_validation(*word));
      inputs.insert(inputs.end(),
                    {*word, fs::path(*word) / "result.json", fs::path(*word) / "validation.json"});
    }
  }
  if (out.empty()) return;

  for (const std::string& name :
       writes_validation ? file_names_of(validation_formats()) : file_names_of(report_formats())) {
    // One that is not there needs nothing, and a folder that cannot be written is refused later.
    std::error_code ignored;
    const fs::path report = fs::path(out) / name;
    const auto is_it = [&](const fs::path& input) { return fs::equivalent(input, report, ignored); };
    const bool is_input = !is_one_of(words[1], {"run", "validate"}) && std::ranges::any_of(inputs, is_it);
    if (!is_input && fs::is_regular_file(report, ignored))
      fs::rename(report, set_aside_name(report), ignored);
  }
}

void require_writable(const fs::path& folder) {
  fs::path existing = fs::absolute(folder);
  for (std::error_code ignored; !fs::exists(existing, ignored);) existing = existing.parent_path();
  if (access((existing / ".").c_str(), W_OK) != 0) {
    throw InputError(fmt::format("cannot write to {}: {}", folder.native(), errno_text(errno)));
  }
}

std::string utc_now() {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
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
  result.command = command_for_record(options);
}

}  // namespace tracegate
