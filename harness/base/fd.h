#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tracegate {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  // Adds O_CLOEXEC.
  static Fd open(const std::string& path, int flags, unsigned mode = 0666);

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  // A path by which this process can open the same file again, even one that has no name.
  std::string path() const { return "/proc/self/fd/" + std::to_string(fd_); }
  void close();

 private:
  int fd_ = -1;
};

// Two connected descriptors.
struct FdPair {
  Fd ours;
  Fd theirs;
};

// A pipe that we read and a child writes.
FdPair make_pipe();
FdPair make_socket_pair(int type);

// A file that has no name and goes away with its last descriptor.
Fd memory_file(std::string_view contents);
// Its contents from the start, or their last megabyte, wherever the descriptor stands.
std::string reread(const Fd& file);

// `name` stands for the file in error messages.
void write_all(int fd, std::string_view data, std::string_view name);
std::string read_all(int fd, std::string_view name);
// One read; empty at the end of the file.
std::string read_some(int fd, std::string_view name);

}  // namespace tracegate
