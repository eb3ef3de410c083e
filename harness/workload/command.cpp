#include "workload/command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>

#include "base/fd.h"
#include "base/invoker.h"
#include "base/programs.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

constexpr std::array plan_lists{&CommandPlan::command, &CommandPlan::environment, &CommandPlan::server,
                                &CommandPlan::empty_command, &CommandPlan::command_environment};

fs::path program_of(const Strings& command) {
  const auto program = find_program(command.at(0), fs::current_path());
  if (!program) throw Error(fmt::format("there is no program '{}'", command[0]));
  return *program;
}

// A command with all worked out that can be before it is measured.
class Prepared {
 public:
  Prepared(const Strings& command, const Strings& environment)
      : name_(shell_words(command)),
        program_(program_of(command)),
        arguments_(c_strings(command)),
        variables_(variables_with(environment)),
        variable_pointers_(c_strings(variables_)) {}

  void run(std::string_view when) const {
    const ExitStatus status = run_once(program_.c_str(), arguments_.data(), variable_pointers_.data());
    if (!status.success()) throw Error(fmt::format("{} {}{}", name_, status.describe(), when));
  }

 private:
  std::string name_;
  fs::path program_;
  std::vector<char*> arguments_;
  Strings variables_;
  std::vector<char*> variable_pointers_;
};

// The server is our child, so that tracers follow it. The agent prepares it before the next order.
pid_t start_server(std::optional<Process>& server, const CommandPlan& plan) {
  Strings command = plan.server;
  command[0] = program_of(command);
  const pid_t pid = server
                        .emplace(Launch{.command = command,
                                        .fds = {Launch::null_device, server_log_fd, server_log_fd},
                                        .variables = variables_with(plan.environment),
                                        .own_group = false})
                        .pid();
  Order order;
  must(send_bytes(order_fd, &pid, sizeof pid) && receive_bytes(order_fd, &order, sizeof order),
       "the agent is gone");
  return pid;
}

}  // namespace

// Each list is its length, and then its words. One more word after them stands for as_invoker.
Strings CommandPlan::to_words() const {
  Strings words;
  for (const auto list : plan_lists) {
    words.push_back(std::to_string((this->*list).size()));
    words.insert(words.end(), (this->*list).begin(), (this->*list).end());
  }
  if (as_invoker) words.emplace_back("as-invoker");
  return words;
}

CommandPlan CommandPlan::from_words(const Strings& words) {
  CommandPlan plan;
  std::size_t next = 0;
  for (const auto list : plan_lists) {
    for (auto left = parse_unsigned(words.at(next++)).value(); left > 0; --left) {
      (plan.*list).push_back(words.at(next++));
    }
  }
  plan.as_invoker = next < words.size();
  return plan;
}

// The cheapest start there is: the page tables are not copied, and nothing runs before exec. posix_spawn
// would add a system call for every signal, to the cost and to the tracer's count.
ExitStatus run_once(const char* program, char* const* arguments, char* const* variables) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    execve(program, arguments, variables);
    _exit(127);
  }
  ExitStatus status;
  must(child > 0 && waitpid(child, &status.raw, 0) == child, "cannot start the command");
  return status;
}

namespace {

void repeat_command(Driver& driver, const CommandPlan& plan) {
  Strings environment = plan.environment;
  for (const std::string& variable : plan.command_environment) {
    const std::string name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(environment, [&](const std::string& other) { return other.starts_with(name); });
    environment.push_back(variable);
  }
  const Prepared command(plan.command, environment);
  std::optional<Prepared> empty;
  if (!plan.empty_command.empty()) empty.emplace(plan.empty_command, plan.environment);
  command.run("");

  // Output that the agent had to read would count as the command's cost, so only the first run's goes to it.
  const Fd errors(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  dup2(later_output_fd, STDOUT_FILENO);
  dup2(later_errors_fd, STDERR_FILENO);
  constexpr std::string_view later = " in a later run; only the first run's output is kept";
  try {
    driver.repeat_blocks(
        [&](std::uint64_t repetitions) {
          if (repetitions == 0 && empty) empty->run(later);
          for (; repetitions > 0; --repetitions) command.run(later);
        },
        [&](std::uint64_t repetitions) {
          std::vector<std::uint64_t> durations(repetitions);
          for (std::uint64_t& duration : durations) {
            const auto start = std::chrono::steady_clock::now();
            command.run(later);
            duration = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
          }
          return durations;
        });
  } catch (const Error&) {
    dup2(errors.get(), STDERR_FILENO);
    throw;
  }
}

}  // namespace

void serve_command(const CommandPlan& plan) {
  for (const int fd : {server_log_fd, later_output_fd, later_errors_fd}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  if (plan.as_invoker) become_invoker();
  Driver driver(order_fd, {});
  if (plan.server.empty()) return repeat_command(driver, plan);

  std::optional<Process> server;
  driver.count_partner(start_server(server, plan));
  try {
    repeat_command(driver, plan);
  } catch (const Error& error) {
    if (!server.value().ended()) throw;
    std::fprintf(stderr, "\n%s", last_lines(reread(Fd(server_log_fd)), 6).c_str());
    throw Error(fmt::format("the server {}, and {}", server.value().stop().describe(), error.what()));
  }
}

}  // namespace tracegate
