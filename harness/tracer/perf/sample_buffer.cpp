#include "tracer/perf/sample_buffer.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>

#include "base/error.h"

namespace tracegate {

// An ordinary user may lock 516 KiB for each CPU.
SampleBuffer::SampleBuffer(const Fd& event, std::uint64_t wanted_kb) : event_(event.get()) {
  for (const std::uint64_t kb :
       wanted_kb > 0 ? std::vector{wanted_kb} : std::vector<std::uint64_t>{4096, 512, 64}) {
    const auto page = static_cast<std::uint64_t>(getpagesize());
    size_ = std::bit_ceil(std::max(kb * 1024, page)) + page;
    memory_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, event_, 0);
    if (memory_ != MAP_FAILED) return;
  }
  throw Unsupported("cannot map a buffer for samples (kernel.perf_event_mlock_kb): " + errno_text(errno));
}

SampleBuffer::~SampleBuffer() {
  munmap(memory_, size_);
}

void SampleBuffer::share_with(const Fd& event) const {
  checked(ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, event_), "cannot share a buffer for samples");
}

bool SampleBuffer::move_records_to(Strings& records) {
  auto& control = *static_cast<perf_event_mmap_page*>(memory_);
  const std::string_view ring(static_cast<const char*>(memory_) + control.data_offset, control.data_size);
  const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  const std::uint64_t room = ring.size() - (head - control.data_tail);
  bool was_full = false;
  for (std::uint64_t tail = control.data_tail; tail < head;) {
    const std::size_t start = tail % ring.size();
    const std::size_t size = std::max<std::size_t>(field_at<perf_event_header>(ring, start).size, 8);
    std::string& record = records.emplace_back(ring.substr(start, size));
    record += ring.substr(0, size - record.size());
    tail += size;
    was_full |= size >= room;
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return was_full;
}

}  // namespace tracegate
