#include <sys/sdt.h>
#include <sys/socket.h>
#include <unistd.h>

#include "arch/native.h"
#include "tracefs/marker_instance.h"
#include "workload/builtins.h"
#include "workload/driver.h"

// Probes find it by this name, or by the USDT marker tracegate:user_call. What a uprobe costs depends on the
// instruction that it replaces, so those are not left to the compiler.
extern "C" [[gnu::noinline, gnu::used]] std::uint64_t tracegate_user_call(std::uint64_t value) {
  STAP_PROBE1(tracegate, user_call, value);
  // A name for the instruction after the marker, whose offset differs by architecture.
  asm volatile(
      ".globl tracegate_user_work\n .type tracegate_user_work, %%function\n tracegate_user_work:" ::);
  return tracegate::native::probed_work(value);
}

namespace tracegate {

namespace {

// Not our parent, if a tool such as strace has started us.
pid_t agent_pid() {
  ucred maker{};
  socklen_t size = sizeof maker;
  return getsockopt(order_fd, SOL_SOCKET, SO_PEERCRED, &maker, &size) == 0 ? maker.pid : getppid();
}

}  // namespace

void user_call_benchmark(benchmark::State& state, Driver& driver) {
  std::uint64_t value = 0;
  // Like a program with markers built in, it writes them only when someone listens.
  if (const Fd marker = open_agents_marker(agent_pid())) {
    constexpr std::string_view text = "user_call\n";
    return driver.repeat(state, [&] {
      must(write(marker.get(), text.data(), text.size()) > 0, "cannot write to trace_marker");
      value = tracegate_user_call(value);
    });
  }
  driver.repeat(state, [&value] { value = tracegate_user_call(value); });
}

}  // namespace tracegate
