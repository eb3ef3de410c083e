#include "agent/user_program.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/invoker.h"
#include "base/programs.h"
#include "model/parameters.h"
#include "sys/cpu_time.h"
#include "sys/machine.h"
#include "sys/process_table.h"
#include "workload/output.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

std::string contents_of(const Fd& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()));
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
  if (!workload.metrics.empty() || workload.printed_operations) output_ = output_file();
  if (output_ || !workload.benchmark.empty()) errors_ = output_file();
  if (!workload.benchmark.empty()) plan_benchmark();
  if (const auto factor = workload.parameters.count(speed_up_parameter.name)) plan_speed_up(*factor);
  steps_.emplace(workload, plan_.environment, plan_.as_invoker);
}

void UserProgram::plan_speed_up(std::int64_t factor) {
  std::string preload = "LD_PRELOAD=";
  for (const std::string& variable : variables_with(plan_.environment)) {
    if (variable.starts_with("LD_PRELOAD=")) preload = variable + ":";
  }
  plan_.command_environment = {preload + helper_program(speed_up_library).string(),
                               fmt::format("TRACEGATE_SPEED_UP={}", factor)};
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
      return steps_.value().run("check that the server is ready", ready, server_log_.get());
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
  steps_.value().set_up(server_log_.get());
}

void UserProgram::tear_down() {
  if (!steps_.value().owe_teardown()) return;
  const std::string of_server = server_problem();
  const std::string of_steps = steps_->tear_down(server_log_.get());
  if (!of_server.empty() || !of_steps.empty()) throw Error(of_server.empty() ? of_steps : of_server);
}

void UserProgram::clean_up() noexcept {
  if (steps_) steps_->clean_up();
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
  if (const auto& printed = workload_.printed_operations)
    return {read_operations(*printed, contents_of(output_), contents_of(errors_))};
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
