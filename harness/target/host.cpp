#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "sys/machine.h"
#include "sys/process.h"
#include "target/target.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

class Host : public Target {
 public:
  Reply ask(const Request& request, const Bundle& /*files*/, TimeLimit limit) const override {
    FdPair link = make_socket_pair(SOCK_STREAM);
    const bool runs_command = !request.command.empty();
    // SIGTERM lets the agent detach its tracer, even if we are killed.
    Process agent(
        {.command = {helper_program("tracegate-agent")},
         .fds = {runs_command ? STDIN_FILENO : Launch::null_device,
                 runs_command ? STDOUT_FILENO : Launch::null_device, STDERR_FILENO, link.theirs.get()},
         .own_group = !runs_command,
         .stop_signal = SIGTERM,
         .grace = 30s});
    link.theirs.close();
    write_all(link.ours.get(), request_to_json(request), "the request");
    shutdown(link.ours.get(), SHUT_WR);

    ReplyReader reader;
    const Deadline deadline = limit ? Deadline(*limit) : Deadline();
    while (!reader.complete()) {
      if (!wait_readable({link.ours.get()}, deadline)) {
        const double seconds = std::chrono::duration<double>(limit.value()).count();
        return reader.end_with(
            fmt::format("it hung, or needs more than {} s (--timeout)", format_number(seconds)), true);
      }
      const std::string data = read_some(link.ours.get(), "the agent's reply");
      if (data.empty()) return reader.end_with("the agent " + agent.stop().describe(), false);
      reader.feed(data);
    }
    return reader.reply();
  }
};

}  // namespace

std::unique_ptr<Target> open_host() {
  return std::make_unique<Host>();
}

}  // namespace tracegate
