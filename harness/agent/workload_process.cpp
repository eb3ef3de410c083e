#include "agent/workload_process.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/socket.h>

#include "base/error.h"
#include "sys/machine.h"

namespace tracegate {

using namespace std::chrono_literals;

WorkloadProcess::WorkloadProcess(const Workload& workload)
    : orders_(make_socket_pair(SOCK_STREAM)), output_(make_pipe()), process_(launch(workload)) {
  orders_.theirs.close();
  output_.theirs.close();
  if (workload.command.empty()) {
    // The first CPU tends to take the most interrupts.
    cpu_ = allowed_cpus().back();
    cpu_set_t only{};
    CPU_SET(*cpu_, &only);
    checked(sched_setaffinity(pid(), sizeof only, &only), "cannot pin the workload");
  }
  char started = 0;
  await(&started, 1);
}

Launch WorkloadProcess::launch(const Workload& workload) const {
  Launch launch{
      .command = {helper_program("tracegate-workload")},
      .fds = {Launch::null_device, output_.theirs.get(), output_.theirs.get(), orders_.theirs.get()}};
  if (workload.command.empty()) {
    launch.command.insert(launch.command.end(), {"--builtin", workload.builtin});
    // The process is killed when we are done with it, and cannot remove its own files.
    launch.variables = variables_with({"TMPDIR=" + scratch_.path().string()});
  } else {
    launch.command.emplace_back("--command");
    launch.command.insert(launch.command.end(), workload.command.begin(), workload.command.end());
  }
  return launch;
}

void WorkloadProcess::set_up() {
  char done = 0;
  ask({Order::Kind::set_up}, &done, 1);
}

BlockTimes WorkloadProcess::run(std::uint64_t repetitions) {
  BlockTimes times;
  ask({Order::Kind::run, repetitions}, &times, sizeof times);
  return times;
}

std::vector<std::uint64_t> WorkloadProcess::time_each(std::uint64_t repetitions) {
  std::vector<std::uint64_t> durations(repetitions);
  ask({Order::Kind::time_each, repetitions}, durations.data(), durations.size() * sizeof(std::uint64_t));
  return durations;
}

void WorkloadProcess::ask(const Order& order, void* answer, std::size_t size) {
  // If the process is gone, await() tells why.
  send_bytes(orders_.ours.get(), &order, sizeof order);
  await(answer, size);
}

void WorkloadProcess::await(void* answer, std::size_t size) {
  while (wait_readable({orders_.ours.get(), output_.ours.get()}) != orders_.ours.get()) read_output();
  if (receive_bytes(orders_.ours.get(), answer, size)) return;

  const std::optional<ExitStatus> status = process_.wait(Deadline(1s));
  process_.stop();
  for (const Deadline deadline(100ms); output_.ours && wait_readable({output_.ours.get()}, deadline);) {
    read_output();
  }
  Strings lines = split(last_lines(output_tail_.text(), 12), "\n");
  std::string cause = status ? "its process " + status->describe() : "it stopped answering";
  // The program's own last words are the cause; what comes before is a command's output.
  if (status && status->shell_code() == 1 && !lines.empty()) {
    cause = lines.back();
    lines.pop_back();
  }
  lines.insert(lines.begin(), "the workload failed: " + cause);
  throw Error(join(lines, "\n"));
}

void WorkloadProcess::read_output() {
  const std::string text = read_some(output_.ours.get(), "the workload's output");
  if (text.empty()) output_.ours.close();
  output_tail_.append(text);
}

}  // namespace tracegate
