#include <sys/ioctl.h>

#include <csignal>

#include "agent/requests.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/programs.h"
#include "sys/process.h"
#include "tracefs/tracefs.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

int execute_on_host(const Strings& command) {
  if (!find_program(command.at(0), ".")) {
    std::fprintf(stderr, "tracegate: there is no program '%s' on that machine\n", command[0].c_str());
    return 127;
  }
  try {
    Tracefs::open();
  } catch (const Unsupported& error) {
    std::fprintf(stderr, "warning: %s\n", error.what());
  }
  Process process({.command = command,
                   .fds = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                   .own_group = false,
                   .stop_signal = SIGTERM,
                   .grace = 5s});
  return process.wait().value().shell_code();
}

bool has_data(const Fd& pipe) {
  int size = 0;
  return pipe && ioctl(pipe.get(), FIONREAD, &size) == 0 && size > 0;
}

int execute_in_guest(const Strings& command, HostLink& link) {
  FdPair output = make_pipe();
  FdPair errors = make_pipe();
  Process process(
      {.command = command, .fds = {Launch::null_device, output.theirs.get(), errors.theirs.get()}});
  output.theirs.close();
  errors.theirs.close();

  const auto relay = [&](Fd& pipe) {
    const std::string text = read_some(pipe.get(), "the command's output");
    link.write(&pipe == &output.ours ? mailbox::Call::write_output : mailbox::Call::write_errors, text);
    if (text.empty()) pipe.close();
  };
  // A process left in the background keeps the pipes open, so their end is not the command's.
  while (!process.ended()) {
    const auto ready = wait_readable({output.ours.get(), errors.ours.get()},
                                     Deadline(output.ours || errors.ours ? 100ms : 1ms));
    if (ready) relay(*ready == output.ours.get() ? output.ours : errors.ours);
  }
  const ExitStatus status = process.stop();
  // One read takes all that a pipe holds.
  for (Fd* pipe : {&output.ours, &errors.ours}) {
    if (has_data(*pipe)) relay(*pipe);
  }
  return status.shell_code();
}

}  // namespace

int execute(const Strings& command, HostLink& link) {
  return link.in_guest() ? execute_in_guest(command, link) : execute_on_host(command);
}

}  // namespace tracegate
