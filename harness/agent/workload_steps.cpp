#include "agent/workload_steps.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <utility>

#include "agent/run_limits.h"
#include "base/error.h"
#include "base/programs.h"

namespace tracegate {

Fd output_file() {
  Fd file = memory_file("");
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string with_last_lines(const std::string& cause, std::string_view output) {
  const std::string lines = last_lines(output, 12);
  return lines.empty() ? cause : cause + "\n" + lines;
}

Launch WorkloadSteps::launch_of(const Strings& command) const {
  Launch launch{.command = command, .variables = variables_with(environment_)};
  if (const auto program = find_program(command[0], fs::current_path())) launch.command[0] = *program;
  if (as_invoker_)
    launch.command.insert(launch.command.begin(), {"/proc/self/exe", std::string(as_invoker_option)});
  return launch;
}

// Not through pipes, which something that the step leaves running would hold open.
void WorkloadSteps::run(const char* kind, const Strings& command, int server_log) const {
  const Fd output = output_file();
  Launch launch = launch_of(command);
  launch.fds = {Launch::null_device, output.get(), output.get()};
  Process process(launch);
  const ShownOnOvertime shown([&] { return reread(output); });
  while (!process.wait(next_flood_check())) check_for_flood({output.get(), server_log});
  const ExitStatus status = process.stop();
  if (status.success()) return;
  throw Error(with_last_lines(
      fmt::format("the {} failed: {} {}", kind, shell_words(command), status.describe()), reread(output)));
}

void WorkloadSteps::set_up(int server_log) {
  owe_teardown_ = true;
  for (const Strings& command : workload_.setup) run("set-up", command, server_log);
}

std::string WorkloadSteps::tear_down(int server_log) {
  if (!std::exchange(owe_teardown_, false)) return "";
  std::string problem;
  for (const Strings& command : workload_.teardown) {
    try {
      run("tear-down", command, server_log);
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  return problem;
}

void WorkloadSteps::clean_up() noexcept {
  if (!std::exchange(owe_teardown_, false)) return;
  for (const Strings& command : workload_.teardown) {
    try {
      Process process(launch_of(command));
      // Process::wait gives up after Ctrl-C.
      for (const Deadline deadline(std::chrono::seconds(10)); !process.ended() && !deadline.passed();)
        poll(nullptr, 0, 5);
    } catch (const std::exception&) {
      // The failure that brought us here is the one to report.
    }
  }
}

}  // namespace tracegate
