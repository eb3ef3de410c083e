#include <fmt/format.h>

#include "base/error.h"
#include "base/programs.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace tracegate {

int exec_command(const Options& options) {
  const std::vector<KernelChoice> choices = choose_kernels(options);
  if (choices.size() != 1) throw InputError("exec takes one --kernel");
  const RunSettings settings = choose_settings(options, tell);
  const Request request{.folder = fs::current_path(), .command = options.arguments};
  const auto here = find_program(request.command.at(0), request.folder);
  if (const std::string problem = here ? script_problem(*here) : ""; !problem.empty())
    throw InputError(fmt::format("'{}' {}", request.command[0], problem));
  std::vector<OpenKernel> kernels = fetch_kernels(choices, settings);
  Bundle files = kernels.at(0).common_bundle(options.carry);
  const auto program = files.find_program(request.command[0], request.folder);
  // A remote machine has programs of its own.
  if (!program && !choices[0].spec.is_remote()) {
    tell(fmt::format("tracegate: there is no program '{}' on this machine", request.command[0]));
    return exit_code::no_such_command;
  }
  if (program && kernels[0].needs_carrying()) files.carry_command(request.command, request.folder);
  start_kernels(kernels, settings);

  // On a live machine the command may be interactive or long, and no guest can hang.
  const TimeLimit limit =
      has_guest(choices) || !options.timeout.empty() ? TimeLimit(settings.cell_limit) : std::nullopt;
  const Reply reply = kernels[0].ask(request, files, limit);
  if (!reply.exit_status) throw Error(reply.problem);
  return *reply.exit_status;
}

}  // namespace tracegate
