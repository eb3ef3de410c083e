#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "sys/function_names.h"
#include "sys/perf_event.h"

namespace tracegate {

struct Sampling {
  PerfEvent event;
  std::uint64_t period = 0;  // events between samples
};

// An instruction in the kernel, or in a mapping of a process.
struct CodePlace {
  const std::string* path = nullptr;  // null in the kernel; empty if the mapping has no name, or is unknown
  std::uint64_t position = 0;         // the address in the kernel, else the offset in the file

  auto operator<=>(const CodePlace&) const = default;
};

// Samples the call stacks of some threads, and of all that they start, for as long as it exists.
class StackSampler {
 public:
  // Throws Unsupported if the kernel does not allow it.
  StackSampler(const Sampling& sampling, const std::vector<pid_t>& threads);
  StackSampler(const StackSampler&) = delete;
  StackSampler& operator=(const StackSampler&) = delete;
  ~StackSampler();

  // Takes what the kernel has recorded since the last call.
  void drain();
  std::uint64_t samples() const { return samples_; }
  // How often each stack was seen, outermost place first.
  const std::map<std::vector<CodePlace>, std::uint64_t>& stacks() const { return stacks_; }

 private:
  class Buffer;

  void take(std::string_view record);
  void take_sample(std::string_view body);
  CodePlace locate(pid_t process, std::uint64_t address);

  std::vector<Fd> events_;
  std::vector<std::unique_ptr<Buffer>> buffers_;  // one for each CPU
  std::map<pid_t, std::vector<Mapping>> mappings_;
  std::set<std::string> paths_;
  std::map<std::vector<CodePlace>, std::uint64_t> stacks_;
  std::uint64_t samples_ = 0;
};

}  // namespace tracegate
