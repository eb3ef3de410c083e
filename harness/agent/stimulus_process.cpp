#include "agent/stimulus_process.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <thread>

#include "agent/run_limits.h"
#include "base/error.h"
#include "base/programs.h"
#include "sys/machine.h"
#include "workload/orders.h"

namespace tracegate {

StimulusProcess::StimulusProcess(const Strings& command, bool in_guest)
    : in_guest_(in_guest),
      gate_(make_socket_pair(SOCK_STREAM)),
      errors_(memory_file("")),
      memory_(memory_file(" ")),
      process_(launch(command)) {
  gate_.theirs.close();
  await_gate();
}

// Its errors go to a file, since the agent's reads of a pipe could fire the probe.
Launch StimulusProcess::launch(const Strings& command) const {
  Launch launch{
      .command = {helper_program("tracegate-stimulus")},
      .fds = {Launch::null_device, Launch::null_device, errors_.get(), gate_.theirs.get(), memory_.get()}};
  if (command.empty()) {
    launch.folder = scratch_.path();
    return launch;
  }
  const auto program = find_program(command[0], fs::current_path());
  if (!program) throw Error(fmt::format("there is no program '{}'", command[0]));
  launch.command.push_back(*program);
  append(launch.command, command);
  return launch;
}

void StimulusProcess::await_gate() {
  char word = 0;
  wait_readable({gate_.ours.get()});
  if (!receive_bytes(gate_.ours.get(), &word, 1)) throw Error("the stimulus did not start: it " + failure());
}

void StimulusProcess::stand_by() {
  void* const memory = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (memory == MAP_FAILED) throw SystemError("cannot share memory with the stimulus");
  word_ = {static_cast<stimulus_gate::SharedWord*>(memory), [](void* mapped) { munmap(mapped, 1); }};
  send_bytes(gate_.ours.get(), &stimulus_gate::stand_by, 1);
  while (*word_ != stimulus_gate::stand_by) {
    if (process_.ended()) throw Error("the stimulus did not start: it " + failure());
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void StimulusProcess::rehearse() {
  if (word_) {
    // The calls of waiting for a process, without the wait.
    wait_readable({errors_.get()});
    process_.wait(Deadline(std::chrono::milliseconds(0)));
    return;
  }
  send_bytes(gate_.ours.get(), &stimulus_gate::rehearse, 1);
  await_gate();
}

void StimulusProcess::run() {
  const char go = in_guest_ ? stimulus_gate::go_in_guest : stimulus_gate::go;
  if (word_) {
    *word_ = go;
  } else {
    send_bytes(gate_.ours.get(), &go, 1);
  }
  const ShownOnOvertime shown([&] { return reread(errors_); });
  while (!process_.wait(next_flood_check())) check_for_flood({errors_.get()});
}

std::string StimulusProcess::failure() {
  const ExitStatus status = process_.stop();
  return status.success() ? "" : std::string(trim(status.describe() + "\n" + last_lines(reread(errors_), 3)));
}

}  // namespace tracegate
