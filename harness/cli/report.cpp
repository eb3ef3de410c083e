#include "cli/commands.h"
#include "cli/results.h"

namespace tracegate {

// Rendering a failed result is no failure.
int report_command(const Options& options) {
  publish(load_result(options.arguments.at(0)), options.format, options.out);
  return exit_code::pass;
}

}  // namespace tracegate
