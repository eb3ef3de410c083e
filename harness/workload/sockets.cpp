// Messages over a Unix socket, and round trips to an echoing process over the loopback interface.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "workload/buffer.h"
#include "workload/builtins.h"
#include "workload/partner.h"

namespace tracegate {
namespace {

// On a port that the kernel chooses.
Fd loopback_socket(int type) {
  Fd fd(socket(AF_INET, type | SOCK_CLOEXEC, 0));
  if (!fd && (errno == EAFNOSUPPORT || errno == ENOSYS)) {
    throw KernelLacks("the kernel has no TCP/IP (CONFIG_INET)");
  }
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  must(fd && bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
       "cannot open a socket on the loopback interface");
  return fd;
}

void connect_to(const Fd& fd, const Fd& peer) {
  sockaddr address{};
  socklen_t size = sizeof address;
  must(getsockname(peer.get(), &address, &size) == 0 && connect(fd.get(), &address, size) == 0, "connect");
}

void round_trips(benchmark::State& state, Driver& driver, const Fd& client, Fd server) {
  const Buffer buffer(driver.size());
  char* const data = buffer.data();
  const ssize_t size = buffer.ssize();
  const Partner partner(driver, [=, fd = server.get()] {
    while (recv(fd, data, size, MSG_WAITALL) == size && send(fd, data, size, MSG_NOSIGNAL) == size) {
    }
  });
  server.close();
  driver.repeat(state, [=, fd = client.get()] {
    must(send(fd, data, size, MSG_NOSIGNAL) == size && recv(fd, data, size, MSG_WAITALL) == size,
         "the socket's partner is gone");
  });
}

}  // namespace

void tcp_benchmark(benchmark::State& state, Driver& driver) {
  Fd listener = loopback_socket(SOCK_STREAM);
  const Fd client = loopback_socket(SOCK_STREAM);
  checked(listen(listener.get(), 1), "listen");
  connect_to(client, listener);
  Fd server(checked(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
  listener.close();
  const int on = 1;
  for (const int fd : {client.get(), server.get()}) {
    checked(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  }
  round_trips(state, driver, client, std::move(server));
}

// A reader also wakes its peer when it frees room. With a partner, the cost would follow how often that
// happens to preempt.
void unix_benchmark(benchmark::State& state, Driver& driver) {
  const FdPair sockets = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  const Buffer buffer(driver.size());
  driver.repeat(state, [data = buffer.data(), size = buffer.ssize(), from = sockets.ours.get(),
                        to = sockets.theirs.get()] {
    must(send(from, data, size, MSG_NOSIGNAL) == size && recv(to, data, size, 0) == size,
         "the message does not fit the socket's buffer");
  });
}

void udp_benchmark(benchmark::State& state, Driver& driver) {
  const Fd client = loopback_socket(SOCK_DGRAM);
  Fd server = loopback_socket(SOCK_DGRAM);
  connect_to(client, server);
  connect_to(server, client);
  round_trips(state, driver, client, std::move(server));
}

}  // namespace tracegate
