#include "cli/commands.h"
#include "cli/results.h"
#include "judge/judge.h"

namespace tracegate {

int compare_command(const Options& options) {
  const std::string& old_file = options.arguments.at(0);
  const Result old_result = load_result(old_file);
  const Result result = compare(old_result, priced_as_asked(load_result(options.arguments.at(1)), options),
                                old_file, options.strict);
  publish(result, options.format, options.out);
  return exit_code_of(result.verdict);
}

}  // namespace tracegate
