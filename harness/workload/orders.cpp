#include "workload/orders.h"

#include <sys/socket.h>

#include <cerrno>

namespace tracegate {
namespace {

template <typename Byte, typename Transfer>
bool transfer_all(Byte* data, std::size_t size, Transfer transfer) {
  while (size > 0) {
    const ssize_t done = transfer(data, size);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    data += done;
    size -= done;
  }
  return true;
}

}  // namespace

bool send_bytes(int fd, const void* data, std::size_t size) {
  return transfer_all(static_cast<const char*>(data), size, [fd](const char* part, std::size_t left) {
    return send(fd, part, left, MSG_NOSIGNAL);
  });
}

bool receive_bytes(int fd, void* data, std::size_t size) {
  return transfer_all(static_cast<char*>(data), size,
                      [fd](char* part, std::size_t left) { return recv(fd, part, left, 0); });
}

}  // namespace tracegate
