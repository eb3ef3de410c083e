#include "cli/bisect.h"

#include "cli/commands.h"
#include "cli/terminal.h"
#include "judge/bisection.h"
#include "target/guest/qemu.h"

namespace tracegate {

void require_kernels_at_hand(const std::vector<KernelChoice>& kernels) {
  for (const KernelChoice& kernel : kernels) {
    if (!kernel.spec.is_guest()) continue;
    try {
      find_qemu(*find_kernel_image(kernel.spec, Cache::from_environment(), tell).architecture);
    } catch (const KernelNotBuilt& error) {
      // The reference is the same at every commit.
      if (kernel.is_reference) throw InputError(error.what());
      throw;
    }
  }
}

int bisect_exit_code(const Result& result, const Options& options) {
  const BisectStep step = bisect_step(result, options.no_baseline);
  switch (step.answer) {
    case BisectStep::Answer::good:
      tell("bisect: good");
      return exit_code::pass;
    case BisectStep::Answer::bad:
      tell("bisect: bad");
      return exit_code::fail;
    case BisectStep::Answer::skip:
      tell("bisect: cannot tell: " + step.reason);
      return exit_code::bisect_skip;
    case BisectStep::Answer::abort:
      break;
  }
  tell("bisect: cannot go on: " + step.reason);
  return exit_code::bisect_abort;
}

}  // namespace tracegate
