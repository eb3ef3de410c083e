#include <algorithm>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "judge/trend.h"
#include "model/documents.h"
#include "report/formats.h"

namespace tracegate {

// Rendering a failed result is no failure.
int report_command(const Options& options) {
  const fs::path file = newest_document(options.arguments.at(0));
  const std::string text = read_document_file(file);
  if (!is_validation_json(text)) {
    const Result result = priced_as_asked(result_from_json(text, file.native()), options);
    if (options.brief && !options.out.empty() && fs::exists(options.out) &&
        fs::equivalent(options.out, fs::absolute(file).parent_path()))
      throw InputError("--brief would replace the whole result; give --out another folder");
    publish(options.brief ? abridged(result) : result, options.format, options.out);
  } else if (!options.machine.empty() || !options.rate.empty() || options.brief) {
    throw InputError("--machine, --rate and --brief are for the result of a run, and this is a validation");
  } else if (std::ranges::count(validation_formats(), options.format, &ValidationFormat::name) == 0) {
    throw InputError("a validation has no format '" + options.format + "'");
  } else {
    publish(validation_from_json(text, file.native()), options.format, options.out);
  }
  return exit_code::pass;
}

}  // namespace tracegate
