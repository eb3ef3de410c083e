#pragma once

// The ring buffers and perf buffers of a user's BPF object. A program whose buffer is full takes its cheap
// failure path, so they have to be drained as the object's own reader would.
//
// The kernel does not count the records that a ring refuses. So where losses are to be counted, a ring is
// made larger than it was declared, and each record that the declared one would have refused is lost.

#include <cstdint>
#include <memory>
#include <vector>

struct bpf_object;

namespace tracegate {

enum class RingSize {
  declared,   // for measuring cost; a ring that is found full has lost one record at least
  simulated,  // for counting losses
  ample,      // for a run during which nothing reads
};

class BpfBuffer {
 public:
  virtual ~BpfBuffer() = default;

  // After loading the object, and before attaching its programs.
  virtual void open() = 0;
  // Discards all records, and returns the share of the declared size that they took.
  virtual double drain() = 0;

  std::uint64_t lost = 0;  // records that did not fit, as far as drain() has found
};

using BpfBuffers = std::vector<std::shared_ptr<BpfBuffer>>;

// The object must not be loaded yet, and they are of no use once it is gone.
BpfBuffers buffers_of(bpf_object& object, RingSize size);

// Returns the share of the fullest.
double drain_all(const BpfBuffers& buffers);
// Drains them, and returns the records lost since the last call.
std::uint64_t take_lost(const BpfBuffers& buffers);

}  // namespace tracegate
