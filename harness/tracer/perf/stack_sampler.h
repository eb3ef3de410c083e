#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "model/profile.h"
#include "sys/function_names.h"
#include "sys/kernel_symbols.h"
#include "tracer/perf/perf_event.h"
#include "tracer/perf/sample_buffer.h"

namespace tracegate {

struct Sampling {
  PerfEvent event;
  std::uint64_t period = 0;     // events between samples, or
  std::uint64_t frequency = 0;  // samples a second
  unsigned precision = 0;       // perf's number of `p`s
  bool call_graph = true;
  std::uint64_t buffer_kb = 0;  // for each CPU; 0 for as much as is allowed, up to 4 MiB
};

// An instruction in the kernel, or in a mapping of a process.
struct CodePlace {
  const std::string* path = nullptr;  // null in the kernel; empty if the mapping has no name, or is unknown
  std::uint64_t position = 0;         // the address in the kernel, else the offset in the file

  bool operator<(const CodePlace& other) const {
    return path != other.path ? std::less<>()(path, other.path) : position < other.position;
  }
};

// Samples the call stacks of some threads, and of all that they start, for as long as it exists. Our
// own process is left out.
class StackSampler {
 public:
  static constexpr pid_t all_threads = -1;

  // Throws Unsupported if the kernel does not allow it.
  StackSampler(const Sampling& sampling, const std::vector<pid_t>& threads);
  StackSampler(const StackSampler&) = delete;
  StackSampler& operator=(const StackSampler&) = delete;
  ~StackSampler();

  // Takes what the kernel has recorded since the last call. Returns whether a buffer was full.
  bool drain();
  std::uint64_t samples() const { return samples_; }
  // Kernels before 6.0 cannot be asked.
  std::optional<std::uint64_t> lost() const;
  // Whether the kernel has held sampling back, for taking too much time.
  bool was_throttled() const { return was_throttled_; }
  // The number of samples of each folded stack, since the last call of either.
  Costs take_stacks(KernelSymbols& symbols);
  void discard_stacks() { stacks_.clear(); }

 private:
  void take(std::string_view record);
  void take_sample(std::string_view body);
  std::vector<Mapping>& mappings_of(pid_t process);
  CodePlace locate(pid_t process, std::uint64_t address);
  std::string name_of(const CodePlace& place, KernelSymbols& symbols);

  std::vector<Fd> events_;
  std::vector<std::unique_ptr<SampleBuffer>> buffers_;  // one for each CPU
  std::map<pid_t, std::vector<Mapping>> mappings_;
  std::set<std::string> paths_;
  std::map<std::string, FileFunctions> files_;
  std::map<CodePlace, std::string> names_;
  std::map<std::vector<CodePlace>, std::uint64_t> stacks_;  // outermost place first
  std::uint64_t samples_ = 0;
  bool was_throttled_ = false;
};

}  // namespace tracegate
