#pragma once

#include <cstdint>
#include <string_view>

#include "base/fd.h"
#include "sys/process.h"

namespace tracegate {

// The agent is started with this and the size of a buffer to be a reader.
inline constexpr std::string_view bpf_reader_option = "--read-bpf-buffer";

// A process that reads a BPF ring buffer or perf buffer as records arrive. It is a process of its own, so
// that it is scheduled as one in production would be, and has its own account of CPU time.
class BpfReader {
 public:
  // Returns once it is reading.
  BpfReader(int map_fd, std::uint32_t buffer_kb);

  pid_t pid() const { return process_.pid(); }
  // Waits until the buffer is empty, and returns the number of records read so far.
  std::uint64_t catch_up() const;

 private:
  FdPair requests_;
  Fd errors_;
  Process process_;
};

// All that such a process does. It returns when the agent has gone.
void serve_as_bpf_reader(std::string_view buffer_kb);

}  // namespace tracegate
