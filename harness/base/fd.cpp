#include "base/fd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/error.h"

namespace tracegate {

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = std::exchange(other.fd_, -1);
  }
  return *this;
}

Fd Fd::open(const std::string& path, int flags, unsigned mode) {
  const std::string action = "cannot open " + path;
  return Fd(checked(::open(path.c_str(), flags | O_CLOEXEC, mode), action));
}

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

FdPair make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

FdPair make_socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "cannot create a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd memory_file(std::string_view contents) {
  Fd file(checked(memfd_create("tracegate", MFD_CLOEXEC), "cannot create a memory file"));
  write_all(file.get(), contents, "a memory file");
  return file;
}

std::string reread(const Fd& file) {
  const Fd again = Fd::open(file.path(), O_RDONLY);
  // Fails, and stays at the start, if the file is shorter.
  lseek(again.get(), -(1 << 20), SEEK_END);
  return read_all(again.get(), "a memory file");
}

void write_all(int fd, std::string_view data, std::string_view name) {
  while (!data.empty()) {
    const ssize_t written = ::write(fd, data.data(), data.size());
    const int code = errno;
    if (written < 0 && code == EINTR) continue;
    if (written <= 0) throw SystemError("cannot write " + std::string(name), written < 0 ? code : EIO);
    data.remove_prefix(written);
  }
}

std::string read_some(int fd, std::string_view name) {
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t size = ::read(fd, buffer.data(), buffer.size());
    const int code = errno;
    if (size >= 0) return {buffer.data(), static_cast<std::size_t>(size)};
    // A peer that dies with unread input resets its socket instead of closing it.
    if (code == ECONNRESET) return {};
    if (code != EINTR) throw SystemError("cannot read " + std::string(name), code);
  }
}

std::string read_all(int fd, std::string_view name) {
  std::string all;
  for (std::string part; !(part = read_some(fd, name)).empty();) all += part;
  return all;
}

}  // namespace tracegate
