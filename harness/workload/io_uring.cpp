#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "base/fd.h"
#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

// Of one entry. It stays mapped until the process ends.
class SmallRing {
 public:
  SmallRing() : ring_(static_cast<int>(syscall(SYS_io_uring_setup, 1, &layout_))) {
    if (!ring_ && errno == ENOSYS) throw KernelLacks("the kernel has no io_uring (CONFIG_IO_URING)");
    if (!ring_ && errno == EPERM)
      throw Unsupported("io_uring is forbidden, by kernel.io_uring_disabled or a container");
    must(static_cast<bool>(ring_), "io_uring_setup");
    submissions_ = map(IORING_OFF_SQ_RING, layout_.sq_off.array + sizeof(unsigned));
    completions_ = map(IORING_OFF_CQ_RING, layout_.cq_off.cqes + layout_.cq_entries * sizeof(io_uring_cqe));
    entry_ = reinterpret_cast<io_uring_sqe*>(map(IORING_OFF_SQES, sizeof *entry_));
  }

  io_uring_sqe& entry() { return *entry_; }

  // Submits the entry again, waits for it, and returns its result.
  int complete() {
    const unsigned number = submitted_++;
    counter(submissions_, layout_.sq_off.tail).store(submitted_, std::memory_order_release);
    must(syscall(SYS_io_uring_enter, ring_.get(), 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0) == 1,
         "io_uring_enter");
    const auto* const results = reinterpret_cast<const io_uring_cqe*>(completions_ + layout_.cq_off.cqes);
    const int result = results[number & (layout_.cq_entries - 1)].res;
    counter(completions_, layout_.cq_off.head).store(submitted_, std::memory_order_release);
    return result;
  }

 private:
  char* map(off_t part, std::size_t size) const {
    void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring_.get(), part);
    must(memory != MAP_FAILED, "mmap");
    return static_cast<char*>(memory);
  }
  static std::atomic_ref<unsigned> counter(char* part, unsigned offset) {
    return std::atomic_ref(*reinterpret_cast<unsigned*>(part + offset));
  }

  io_uring_params layout_{};
  Fd ring_;
  char* submissions_ = nullptr;
  char* completions_ = nullptr;
  io_uring_sqe* entry_ = nullptr;
  unsigned submitted_ = 0;
};

}  // namespace

void io_uring_benchmark(benchmark::State& state, Driver& driver) {
  const Fd zero = Fd::open("/dev/zero", O_RDONLY);
  char byte = 0;
  SmallRing ring;
  io_uring_sqe& entry = ring.entry();
  entry.opcode = IORING_OP_READ;
  entry.fd = zero.get();
  entry.addr = reinterpret_cast<std::uintptr_t>(&byte);
  entry.len = 1;
  driver.repeat(state, [&] {
    if (const int result = ring.complete(); result != 1) [[unlikely]] {
      throw SystemError("a read through io_uring", -result);
    }
  });
}

}  // namespace tracegate
