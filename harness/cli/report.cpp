#include <algorithm>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "model/documents.h"
#include "report/formats.h"

namespace tracegate {

// Rendering a failed result is no failure.
int report_command(const Options& options) {
  fs::path file = options.arguments.at(0);
  if (std::error_code ignored; fs::is_directory(file, ignored)) {
    // Both commands may have written there. A file that is missing has the oldest time.
    const bool is_validation = fs::last_write_time(file / "validation.json", ignored) >
                               fs::last_write_time(file / "result.json", ignored);
    file /= is_validation ? "validation.json" : "result.json";
  }
  const std::string text = read_document_file(file);
  if (!is_validation_json(text)) {
    publish(result_from_json(text, file.native()), options.format, options.out);
  } else if (std::ranges::count(validation_formats(), options.format, &ValidationFormat::name) == 0) {
    throw InputError("a validation has no format '" + options.format + "'");
  } else {
    publish(validation_from_json(text, file.native()), options.format, options.out);
  }
  return exit_code::pass;
}

}  // namespace tracegate
