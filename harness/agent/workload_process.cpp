#include "agent/workload_process.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstring>

#include "agent/guest_disk.h"
#include "agent/run_limits.h"
#include "agent/surroundings.h"
#include "base/error.h"
#include "sys/machine.h"
#include "tracefs/tracefs.h"
#include "tracefs/undo/stray_markers.h"
#include "workload/builtins.h"

namespace tracegate {

using namespace std::chrono_literals;

namespace {

void pass_credentials(const FdPair& sockets, int on) {
  checked(setsockopt(sockets.ours.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on), "cannot set SO_PASSCRED");
}

FdPair make_order_sockets(const Strings& wrapper) {
  FdPair sockets = make_socket_pair(SOCK_STREAM);
  if (!wrapper.empty()) pass_credentials(sockets, 1);
  return sockets;
}

// An instance that a tool is told to make under our name is ours to remove, should the tool be killed.
void adopt_instances(const Strings& wrapper, Undo& undo) {
  for (const std::string& word : wrapper) {
    if (!word.starts_with("tracegate_") || !is_plain_name(word)) continue;
    const fs::path instance = fs::path("instances") / word;
    const Tracefs top = Tracefs::open();
    if (!top.has(instance)) undo.push({UndoStep::Kind::remove_folder, top.path() / instance});
  }
}

Launch wrapped(Launch launch, const Strings& wrapper, Undo& undo) {
  if (wrapper.empty()) return launch;
  if (kernel_is_shared()) adopt_instances(wrapper, undo);
  launch.command.insert(launch.command.begin(), wrapper.begin(), wrapper.end());
  // Killed, a tool could leave its probes behind.
  launch.stop_signal = SIGINT;
  launch.grace = 5s;
  return launch;
}

}  // namespace

WorkloadProcess::WorkloadProcess(const Workload& workload, const Strings& wrapper)
    : workload_(workload),
      scratch_(scratch_parent(workload)),
      orders_(make_order_sockets(wrapper)),
      output_(make_pipe()),
      process_(wrapped(launch(), wrapper, tracefs_undo_)) {
  orders_.theirs.close();
  output_.theirs.close();
  if (!wrapper.empty()) await_wrapped();
  if (!program_ || workload.parameters.has(cpus_parameter.name)) confine();
  if (workload.surroundings.cgroup) move_to_workload_cgroup(pid());
  char started = 0;
  await(&started, 1);
}

// The tear-down commands must run while the server still does.
WorkloadProcess::~WorkloadProcess() {
  if (program_) program_->clean_up();
  if (builtin_steps_) builtin_steps_->clean_up();
}

Launch WorkloadProcess::launch() {
  if (workload_.builtin.empty()) remove_markers_later(tracefs_undo_);
  Launch launch{
      .command = {helper_program("tracegate-workload")},
      .fds = {Launch::null_device, output_.theirs.get(), output_.theirs.get(), orders_.theirs.get()}};
  if (workload_.builtin.empty()) {
    const UserProgram& program = program_.emplace(workload_, scratch_.path());
    launch.command.emplace_back("--command");
    for (const std::string& word : program.plan().to_words()) launch.command.push_back(word);
    for (const int fd : program.files()) launch.fds.push_back(fd);
    return launch;
  }
  append(launch.command, {"--builtin", workload_.builtin});
  for (const Parameter& parameter : find_builtin(workload_.builtin).parameters()) {
    if (const auto value = workload_.parameters.count(parameter.name)) {
      launch.command.push_back(fmt::format("{}={}", parameter.name, *value));
    }
  }
  // The process is killed when we are done with it, and cannot remove its own files.
  launch.variables = variables_with({"TMPDIR=" + scratch_.path().string()});
  return launch;
}

// The first byte is left to be read. Its sender is the workload, however many processes lie in between.
void WorkloadProcess::await_wrapped() {
  const int fd = orders_.ours.get();
  const Fd ended(static_cast<int>(syscall(SYS_pidfd_open, process_.pid(), 0)));
  while (wait_readable({fd, output_.ours.get(), ended.get()}) == output_.ours.get()) read_output();
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT) != 1 || CMSG_FIRSTHDR(&message) == nullptr) {
    const std::optional<ExitStatus> status = process_.wait(Deadline(1s));
    throw Error(fmt::format("the tracer {} before it had started the workload{}",
                            status ? status->describe() : "closed the descriptors that it must pass on",
                            last_output()));
  }
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof sender);
  wrapped_pid_ = sender.pid;
  pass_credentials(orders_, 0);
}

void WorkloadProcess::end_wrapper() {
  orders_.ours.close();
  const Fd ended(static_cast<int>(syscall(SYS_pidfd_open, process_.pid(), 0)));
  while (output_.ours && wait_readable({output_.ours.get(), ended.get()}) != ended.get()) read_output();
  const ExitStatus status = process_.wait().value();
  if (!status.success())
    throw Error(fmt::format("the tracer {} at its end{}", status.describe(), last_output()));
}

// Each line has a newline before it.
std::string WorkloadProcess::last_output() {
  for (const Deadline deadline(100ms); output_.ours && wait_readable({output_.ours.get()}, deadline);) {
    read_output();
  }
  const std::string lines = last_lines(output_tail_.text(), 12);
  return lines.empty() ? "" : "\n" + lines;
}

void WorkloadProcess::confine() {
  const std::vector<int> allowed = allowed_cpus();
  if (allowed.size() < workload_.cpus) {
    throw Unsupported(fmt::format("'cpus' is {}, but only {} can be used here (a guest needs CONFIG_SMP)",
                                  workload_.cpus, allowed.size()));
  }
  const bool is_one_thread = !program_ && !has_workers(workload_);
  // The first CPU tends to take the most interrupts.
  const std::span chosen = std::span(allowed).last(is_one_thread ? 1 : workload_.cpus);
  if (chosen.size() == 1 && !program_) cpu_ = chosen[0];
  cpu_set_t only{};
  for (const int cpu : chosen) CPU_SET(cpu, &only);
  checked(sched_setaffinity(pid(), sizeof only, &only), "cannot pin the workload");
}

std::uint64_t WorkloadProcess::repetitions_per_round() const {
  if (program_) return 1;
  const Builtin& builtin = find_builtin(workload_.builtin);
  return builtin.round_for(builtin.tuning(workload_.parameters));
}

void WorkloadProcess::set_up(bool keeps_libc) {
  if (program_ && !workload_.server.empty()) {
    pid_t server = 0;
    ask({Order::Kind::set_up}, &server, sizeof server);
    program_->await_server(server);
  }
  if (program_) {
    program_->set_up();
  } else {
    builtin_steps_.emplace(workload_, Strings{"TMPDIR=" + scratch_.path().string()}, false).set_up();
  }
  char done = 0;
  ask({keeps_libc ? Order::Kind::set_up_with_libc : Order::Kind::set_up}, &done, 1);
  if (program_ && !workload_.benchmark.empty()) {
    run(0);
    program_->note_empty_run();
  }
}

BlockTimes WorkloadProcess::run(std::uint64_t repetitions) {
  if (program_) program_->forget_output();
  BlockTimes times;
  ask({Order::Kind::run, repetitions}, &times, sizeof times);
  return times;
}

std::vector<std::uint64_t> WorkloadProcess::time_each(std::uint64_t repetitions) {
  if (program_) program_->forget_output();
  std::vector<std::uint64_t> durations(repetitions);
  ask({Order::Kind::time_each, repetitions}, durations.data(), durations.size() * sizeof(std::uint64_t));
  if (const Repetition last = last_repetition(); last.real_ns) {
    durations.back() = std::llround(*last.real_ns * static_cast<double>(last.operations));
  }
  return durations;
}

Repetition WorkloadProcess::last_repetition() const {
  return program_ ? program_->last_repetition() : Repetition();
}

std::map<std::string, Gauge> WorkloadProcess::last_metrics(Clock clock) const {
  return program_ ? program_->read_metrics(clock) : std::map<std::string, Gauge>();
}

std::uint64_t WorkloadProcess::servers_children_ns() {
  return program_ ? program_->servers_children_ns() : 0;
}

void WorkloadProcess::tear_down() {
  if (program_) program_->tear_down();
  const std::string problem = builtin_steps_ ? builtin_steps_->tear_down() : "";
  if (!problem.empty()) throw Error(problem);
}

void WorkloadProcess::ask(const Order& order, void* answer, std::size_t size) {
  // If the process is gone, await() tells why.
  send_bytes(orders_.ours.get(), &order, sizeof order);
  await(answer, size);
}

void WorkloadProcess::await(void* answer, std::size_t size) {
  const ShownOnOvertime shown([&] { return output_tail_.text(); });
  while (true) {
    const std::optional<int> ready =
        wait_readable({orders_.ours.get(), output_.ours.get()}, program_ ? next_flood_check() : Deadline());
    if (ready == orders_.ours.get()) break;
    if (ready) read_output();
    if (program_) check_for_flood(program_->files());
  }
  if (receive_bytes(orders_.ours.get(), answer, size)) return;

  const std::optional<ExitStatus> status = process_.wait(Deadline(1s));
  process_.stop();
  Strings lines = split(last_output(), "\n");
  std::string cause = status ? "its process " + status->describe() : "it stopped answering";
  if (status && status->shell_code() == kernel_lacks_status && !lines.empty())
    throw KernelLacks(lines.back());
  if (status && status->shell_code() == unsupported_status && !lines.empty()) throw Unsupported(lines.back());
  // tracegate-workload's own last line is the cause; what comes before is a command's output.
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
