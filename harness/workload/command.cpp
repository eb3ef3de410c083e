#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/programs.h"
#include "sys/process.h"
#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

// The cheapest start there is: the page tables are not copied, and nothing runs before exec. posix_spawn
// would add a system call for every signal, to the cost and to the tracer's count.
ExitStatus run_once(const char* program, char* const* arguments) {
  const pid_t child = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (child == 0) {
    execv(program, arguments);
    _exit(127);
  }
  ExitStatus status;
  must(child > 0 && waitpid(child, &status.raw, 0) == child, "cannot start the command");
  return status;
}

}  // namespace

void command_benchmark(benchmark::State& state, Driver& driver, const Strings& command) {
  const auto program = find_program(command.at(0), fs::current_path());
  if (!program) throw Error(fmt::format("there is no program '{}'", command[0]));
  const std::vector<char*> arguments = c_strings(command);
  const std::string name = shell_words(command);

  if (const ExitStatus first = run_once(program->c_str(), arguments.data()); !first.success()) {
    throw Error(fmt::format("{} {}", name, first.describe()));
  }

  // Output that the agent had to read would count as the command's cost, so only the first run has any.
  const Fd errors(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  const Fd null = Fd::open("/dev/null", O_WRONLY);
  dup2(null.get(), STDOUT_FILENO);
  dup2(null.get(), STDERR_FILENO);
  driver.repeat(state, [&] {
    const ExitStatus status = run_once(program->c_str(), arguments.data());
    if (status.success()) return;
    dup2(errors.get(), STDERR_FILENO);
    throw Error(
        fmt::format("{} {} in a later run; only the first run's output is kept", name, status.describe()));
  });
}

}  // namespace tracegate
