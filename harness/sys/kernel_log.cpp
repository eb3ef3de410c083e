#include "sys/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>

#include "base/files.h"
#include "base/text.h"

namespace tracegate {

KernelLog::KernelLog(From start) : device_(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (device_ && start == From::now) lseek(device_.get(), 0, SEEK_END);
}

std::string KernelLog::read_new(std::size_t longest) {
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

std::uint64_t kernel_trouble_count() {
  const auto number_in = [](const char* file) {
    return parse_unsigned(trim(try_read_file(file).value_or(""))).value_or(0);
  };
  // A bad page, an oops, a warning and a soft lockup.
  constexpr std::uint64_t taints = 1U << 5 | 1U << 7 | 1U << 9 | 1U << 14;
  return number_in("/sys/kernel/warn_count") + number_in("/sys/kernel/oops_count") +
         std::popcount(number_in("/proc/sys/kernel/tainted") & taints);
}

}  // namespace tracegate
