#include "agent/user_program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "agent/run_limits.h"
#include "base/error.h"
#include "base/invoker.h"
#include "base/programs.h"
#include "model/parameters.h"
#include "sys/cpu_time.h"
#include "sys/process_table.h"
#include "workload/output.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

Fd output_file() {
  Fd file = memory_file("");
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string contents_of(const Fd& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()));
}

std::string with_last_lines(const std::string& cause, std::string_view output) {
  const std::string lines = last_lines(output, 12);
  return lines.empty() ? cause : cause + "\n" + lines;
}

void require_package(const Workload& workload) {
  const std::string package = workload.parameters.text(workload_key::package);
  for (const Strings& command : package.empty() ? std::vector<Strings>() : commands_of(workload)) {
    if (find_program(command[0], fs::current_path())) continue;
    throw Unsupported(fmt::format("{} is not installed; Debian's package is {}", command[0], package));
  }
}

// As a POSIX extended regex, in which no other character may be escaped.
std::string matching_only(const std::string& name) {
  std::string regex = "^";
  for (const char c : name) {
    if (contains(R"(.[\()*+?{|^$)", std::string_view(&c, 1))) regex += '\\';
    regex += c;
  }
  return regex + "$";
}

bool sets_own_length(const std::string& benchmark) {
  return contains(benchmark, "/iterations:") || contains(benchmark, "/min_time:");
}

// A program cannot know that a guest's second is a billion instructions.
std::string virtual_unit(const std::string& unit) {
  Strings parts = split(unit, "/");
  for (std::string& part : parts) {
    if (is_one_of(part, {"ns", "us", "ms", "s", "sec"})) part.insert(0, "virtual-");
  }
  return (unit.starts_with('/') ? "/" : "") + join(parts, "/");
}

}  // namespace

UserProgram::UserProgram(const Workload& workload, const fs::path& scratch)
    : workload_(workload),
      report_file_(scratch / "benchmark.json"),
      plan_{workload.command, workload.environment, workload.server} {
  require_package(workload);
  if (workload.parameters.has(workload_key::user) && find_invoker()) drop_root(scratch);
  if (needs_disk(workload)) plan_.environment.push_back("TMPDIR=" + scratch.string());
  if (!workload.server.empty()) server_log_ = output_file();
  if (!workload.metrics.empty()) output_ = output_file();
  if (!workload.metrics.empty() || !workload.benchmark.empty()) errors_ = output_file();
  if (!workload.benchmark.empty()) plan_benchmark();
}

void UserProgram::drop_root(const fs::path& scratch) {
  plan_.as_invoker = true;
  give_to_invoker(scratch);
  for (const std::string& variable : invoker_variables()) {
    const auto replaces_it = [&](const std::string& own) {
      return own.starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::none_of(workload_.environment.begin(), workload_.environment.end(), replaces_it))
      plan_.environment.push_back(variable);
  }
}

// Before version 1.8 the number of iterations cannot be set from outside, but the log tells it.
void UserProgram::plan_benchmark() {
  const std::string& name = workload_.benchmark_name;
  plan_.command = {workload_.benchmark, "--benchmark_filter=" + matching_only(name), "--v=2",
                   "--benchmark_out=" + report_file_.string(), "--benchmark_out_format=json"};
  // The same run with one iteration has all of the program's own events, which are then discounted. A
  // benchmark that sets its own length cannot be cut short, and is only listed.
  plan_.empty_command = plan_.command;
  plan_.empty_command.emplace_back(sets_own_length(name) ? "--benchmark_list_tests=true"
                                                         : "--benchmark_min_time=1e-12");
  plan_.command.emplace_back("--benchmark_min_time=0.005");
}

std::vector<int> UserProgram::files() const {
  static_assert(Launch::null_device == -1);
  return {server_log_.get(), output_.get(), errors_.get()};
}

Launch UserProgram::step(const Strings& command) const {
  Launch launch{.command = command, .variables = variables_with(plan_.environment)};
  if (const auto program = find_program(command[0], fs::current_path())) launch.command[0] = *program;
  if (plan_.as_invoker) {
    launch.command.insert(launch.command.begin(), {"/proc/self/exe", std::string(as_invoker_option)});
  }
  return launch;
}

// Not through pipes, which something that the step leaves running would hold open.
void UserProgram::run_step(const char* kind, const Strings& command) const {
  const Fd output = output_file();
  Launch launch = step(command);
  launch.fds = {Launch::null_device, output.get(), output.get()};
  Process process(launch);
  const ShownOnOvertime shown([&] { return reread(output); });
  while (!process.wait(next_flood_check())) check_for_flood({output.get(), server_log_.get()});
  const ExitStatus status = process.stop();
  if (status.success()) return;
  throw Error(with_last_lines(
      fmt::format("the {} failed: {} {}", kind, shell_words(command), status.describe()), reread(output)));
}

// Not wait_readable, which gives up after Ctrl-C.
bool UserProgram::server_ended(std::chrono::milliseconds patience) const {
  pollfd ended{server_.get(), POLLIN, 0};
  return server_ && poll(&ended, 1, static_cast<int>(patience.count())) > 0;
}

std::string UserProgram::server_problem() const {
  if (!server_ended()) return "";
  return with_last_lines(
      fmt::format("the server has ended; {} must stay in the foreground", shell_words(workload_.server)),
      reread(server_log_));
}

void UserProgram::await_server(pid_t server) {
  server_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, server, 0)));
  server_pid_ = server;
  if (!server_) throw KernelLacks("a 'server' needs Linux 5.3 or later: pidfd_open: " + errno_text(errno));
  const Strings ready = workload_.parameters.texts(workload_key::ready);
  for (const Deadline deadline(30s); !ready.empty();) {
    // It is given a moment first, in which it also ends if its port is taken.
    if (server_ended(100ms)) throw Error(server_problem());
    try {
      return run_step("check that the server is ready", ready);
    } catch (const Error&) {
      if (deadline.passed()) throw;
    }
  }
}

std::uint64_t UserProgram::servers_children_ns() {
  std::uint64_t used = 0;
  for (const pid_t pid : server_ ? process_tree(server_pid_) : std::vector<pid_t>()) {
    const std::optional<std::uint64_t> now = pid == server_pid_ ? std::nullopt : process_cpu_ns(pid);
    if (now) used += *now - std::min(*now, std::exchange(children_ns_[pid], *now));
  }
  return used;
}

void UserProgram::set_up() {
  owes_teardown_ = true;
  for (const Strings& command : workload_.setup) run_step("set-up", command);
}

void UserProgram::tear_down() {
  if (!std::exchange(owes_teardown_, false)) return;
  std::string problem = server_problem();
  for (const Strings& command : workload_.teardown) {
    try {
      run_step("tear-down", command);
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  if (!problem.empty()) throw Error(problem);
}

void UserProgram::clean_up() noexcept {
  for (const Strings& command :
       std::exchange(owes_teardown_, false) ? workload_.teardown : std::vector<Strings>()) {
    try {
      Process process(step(command));
      // Process::wait gives up after Ctrl-C.
      for (const Deadline deadline(10s); !process.ended() && !deadline.passed();) poll(nullptr, 0, 5);
    } catch (const std::exception&) {
      // The failure that brought us here is the one to report.
    }
  }
  // The next process's server will want the same port.
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (!server_ || syscall(SYS_pidfd_send_signal, server_.get(), signal, nullptr, 0) != 0 ||
        server_ended(5s))
      break;
  }
  server_.close();
}

void UserProgram::forget_output() {
  for (const Fd* file : {&output_, &errors_}) {
    if (*file) checked(ftruncate(file->get(), 0), "cannot empty a memory file");
  }
}

void UserProgram::note_empty_run() {
  if (!sets_own_length(workload_.benchmark_name)) empty_iterations_ = last_repetition().operations;
}

Repetition UserProgram::last_repetition() const {
  if (workload_.benchmark.empty()) return {workload_.operations};
  const BenchmarkRun run = read_benchmark_run(try_read_file(report_file_).value_or(""), contents_of(errors_));
  return {run.iterations - std::min(run.iterations - 1, empty_iterations_), run.cpu_ns, run.real_ns};
}

std::map<std::string, Gauge> UserProgram::read_metrics(Clock clock) const {
  std::map<std::string, Gauge> gauges;
  for (const OutputMetric& metric : workload_.metrics) {
    gauges[metric.name] = {Gauge::Kind::mean,
                           clock == Clock::instructions ? virtual_unit(metric.unit) : metric.unit,
                           {read_metric(metric, contents_of(output_), contents_of(errors_))},
                           metric.higher_is_better};
  }
  return gauges;
}

}  // namespace tracegate
