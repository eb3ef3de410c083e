#include "sys/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tracegate {

KernelLog::KernelLog() : device_(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (device_) lseek(device_.get(), 0, SEEK_END);
}

std::string KernelLog::read_new() {
  constexpr std::size_t longest = 65536;
  std::string log;
  std::array<char, 8192> buffer;
  while (log.size() < longest) {
    // Each read gives one record: "6,339,5140900,-;the message\n", and then perhaps lines of details.
    const ssize_t size = read(device_.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EPIPE) continue;  // some were overwritten
    if (size <= 0) break;
    std::string_view record(buffer.data(), size);
    record.remove_prefix(record.find(';') + 1);
    log += record.substr(0, record.find('\n') + 1);
  }
  return log;
}

}  // namespace tracegate
