#include "cli/earlier_reports.h"

#include "cli/options.h"
#include "cli/results.h"
#include "model/documents.h"
#include "report/formats.h"

namespace tracegate {
namespace {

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

fs::path set_aside_name(const fs::path& report) {
  return report.native() + ".previous";
}

}  // namespace tracegate
