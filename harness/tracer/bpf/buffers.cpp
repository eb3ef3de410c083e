#include "tracer/bpf/buffers.h"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "base/error.h"
#include "sys/bpf.h"

namespace tracegate {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

// What a buffer held when it was drained.
struct Filling {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  std::uint64_t largest = 0;

  void add(std::uint64_t size) {
    bytes += size;
    ++records;
    largest = std::max(largest, size);
  }

  // A buffer that holds only a few records may be full and still have taken all.
  bool has_overflowed(std::uint64_t capacity) const { return records >= 8 && bytes + largest >= capacity; }
};

std::uint64_t real_size(std::uint64_t declared, RingSize size) {
  if (size == RingSize::declared) return declared;
  const std::uint64_t roomy = size == RingSize::ample ? 32 * mebibyte : 8 * declared;
  return std::max(declared, std::clamp(roomy, mebibyte, 128 * mebibyte));
}

// libbpf's reader skips the records that a program has discarded, but they take room too.
class Ring : public BpfBuffer {
 public:
  Ring(bpf_map* map, RingSize size)
      : map_(map),
        declared_(bpf_map__max_entries(map)),
        size_(real_size(declared_, size)),
        limit_(size == RingSize::ample ? size_ : declared_) {
    // One whose size is left to a loader must still be refused.
    if (declared_ > 0) bpf_map__set_max_entries(map, static_cast<std::uint32_t>(size_));
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() override {
    if (consumer_ != nullptr) munmap(consumer_, page_);
    if (producer_ != nullptr) munmap(producer_, page_ + size_);
  }

  void open() override {
    consumer_ = map_pages(0, page_, PROT_READ | PROT_WRITE);
    producer_ = map_pages(page_, page_ + size_, PROT_READ);
  }

  double drain() override {
    char* const data = reinterpret_cast<char*>(producer_) + page_;
    Filling held;
    std::uint64_t admitted = 0;
    const std::uint64_t end = std::atomic_ref(*producer_);
    while (*consumer_ + held.bytes < end) {
      const std::uint32_t header =
          std::atomic_ref(*reinterpret_cast<std::uint32_t*>(data + (*consumer_ + held.bytes) % size_));
      if ((header & BPF_RINGBUF_BUSY_BIT) != 0) break;
      const std::uint64_t size =
          (std::uint64_t{header & ~BPF_RINGBUF_DISCARD_BIT} + BPF_RINGBUF_HDR_SZ + 7) / 8 * 8;
      held.add(size);
      if (size < declared_ && admitted + size < limit_) {
        admitted += size;
      } else {
        ++lost;
      }
    }
    std::atomic_ref(*consumer_) += held.bytes;
    if (held.has_overflowed(size_)) ++lost;
    return static_cast<double>(held.bytes) / static_cast<double>(declared_);
  }

 private:
  std::uint64_t* map_pages(std::size_t offset, std::size_t length, int protection) const {
    void* const memory =
        mmap(nullptr, length, protection, MAP_SHARED, bpf_map__fd(map_), static_cast<off_t>(offset));
    if (memory == MAP_FAILED) throw SystemError(std::string("cannot map the ring ") + bpf_map__name(map_));
    return static_cast<std::uint64_t*>(memory);
  }

  const bpf_map* map_;
  const std::size_t page_ = getpagesize();
  std::uint64_t declared_;
  std::uint64_t size_;
  std::uint64_t limit_;
  std::uint64_t* consumer_ = nullptr;
  std::uint64_t* producer_ = nullptr;  // the records follow in the next page
};

// An object does not say how large these are: its loader chooses.
class PerfBuffers : public BpfBuffer {
 public:
  PerfBuffers(const bpf_map* map, RingSize size)
      : map_(map), size_(size == RingSize::ample ? 8 * mebibyte : mebibyte) {}

  void open() override {
    const auto on_record = [](void* self, int cpu, void* /*record*/, std::uint32_t size) {
      static_cast<PerfBuffers*>(self)->held_[cpu].add(sizeof(perf_event_header) + sizeof size + size);
    };
    const auto on_loss = [](void* self, int /*cpu*/, __u64 count) {
      static_cast<PerfBuffers*>(self)->lost += count;
    };
    buffers_.reset(
        perf_buffer__new(bpf_map__fd(map_), size_ / getpagesize(), on_record, on_loss, this, nullptr));
    if (!buffers_) throw_bpf_error(std::string("cannot open the perf buffers of ") + bpf_map__name(map_));
  }

  double drain() override {
    checked(perf_buffer__consume(buffers_.get()), "cannot read a perf buffer");
    std::uint64_t fullest = 0;
    for (auto& [cpu, held] : held_) {
      // The kernel tells how many only with the next record that fits, which may never come.
      if (held.has_overflowed(size_)) lost = std::max<std::uint64_t>(lost, 1);
      fullest = std::max(fullest, std::exchange(held, {}).bytes);
    }
    return static_cast<double>(fullest) / static_cast<double>(size_);
  }

 private:
  const bpf_map* map_;
  std::uint64_t size_;
  std::unique_ptr<perf_buffer, void (*)(perf_buffer*)> buffers_{nullptr, perf_buffer__free};
  std::map<int, Filling> held_;  // by CPU
};

}  // namespace

BpfBuffers buffers_of(bpf_object& object, RingSize size) {
  BpfBuffers buffers;
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, &object) {
    if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF) buffers.push_back(std::make_shared<Ring>(map, size));
    if (bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY)
      buffers.push_back(std::make_shared<PerfBuffers>(map, size));
  }
  return buffers;
}

double drain_all(const BpfBuffers& buffers) {
  double fullest = 0;
  for (const auto& buffer : buffers) fullest = std::max(fullest, buffer->drain());
  return fullest;
}

std::uint64_t take_lost(const BpfBuffers& buffers) {
  drain_all(buffers);
  std::uint64_t lost = 0;
  for (const auto& buffer : buffers) lost += std::exchange(buffer->lost, 0);
  return lost;
}

}  // namespace tracegate
