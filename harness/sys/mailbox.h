#pragma once

// How a guest talks to the host: through shared memory (ivshmem), with a write to a pvpanic device as the
// doorbell. Neither needs a driver. The doorbell pauses the guest until the host has answered, so the
// host's timing never shows inside.
//
// A kernel in lockdown lets no program map a device. There the mailbox is ordinary memory at a known address,
// which the host reaches through QEMU's gdbstub, and the doorbell is a watchpoint. That is slower, and under
// KVM it would trap the guest's own single-steps, so it is not the usual way.
//
// The guest's init includes this header. A change here costs every user a new boot.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <initializer_list>

#include "arch/native.h"

namespace tracegate::mailbox {

inline constexpr std::size_t size = std::size_t{2} << 20;
inline constexpr const char* memory_slot = "10.0";
inline constexpr const char* doorbell_slot = "11.0";
inline constexpr const char* memory_file = native::has_bare_devices
                                               ? "/sys/bus/pci/devices/0000:00:10.0/resource2_wc"
                                               : "/sys/bus/pci/devices/0000:00:10.0/resource2";
inline constexpr std::array device_switches{"/sys/bus/pci/devices/0000:00:10.0/enable",
                                            "/sys/bus/pci/devices/0000:00:11.0/enable"};
inline constexpr const char* doorbell_file = "/sys/bus/pci/devices/0000:00:11.0/resource0";
inline constexpr const char* doorbell_config = "/sys/bus/pci/devices/0000:00:11.0/config";
// Without the devices. No allocator comes near this address, and it fits a 39-bit address space.
inline constexpr std::uintptr_t memory_address = 0x5a'7e00'0000;
inline constexpr std::uintptr_t doorbell_address = memory_address + size;

// Our own files in a guest.
inline constexpr const char* folder = "/.tracegate";
inline constexpr const char* agent_file = "/.tracegate/tracegate-agent";
inline constexpr const char* request_file = "/.tracegate/request.json";
inline constexpr const char* symbols_file = "/.tracegate/kallsyms";

enum class Call : std::uint32_t {
  none,
  booted,             // the host answers with the seconds for which to settle
  ready,              // settled; the snapshot is taken here
  read_payload,       // the host fills `data`, and answers with the length: 0 at the end
  read_instructions,  // the host answers with the instructions executed so far
  write_reply,        // these three pass `value` bytes of `data`
  write_output,
  write_errors,
  agent_ended,  // `value` is its wait status
};

inline bool passes_data(Call call) {
  return call == Call::write_reply || call == Call::write_output || call == Call::write_errors;
}

struct Page {
  volatile Call call;      // the host resets it once it has answered
  volatile bool counting;  // the guest runs under -icount
  volatile std::uint64_t value;
  std::array<char, size - 16> data;
};
static_assert(sizeof(Page) == size);

// The payload is a run of entries, each followed by its path and then its contents or link target.
struct Entry {
  std::uint32_t mode;  // as in stat()
  std::uint32_t path_size;
  std::uint64_t contents_size;
};

// The guest's end. It stays mapped for the life of the process.
class Port {
 public:
  // False, with errno set, if it cannot be mapped.
  bool open() {
    page_ = static_cast<Page*>(map(memory_file, size));
    if (page_ == nullptr && errno == EPERM) return open_in_lockdown();
    doorbell_ = static_cast<volatile std::uint8_t*>(map(doorbell_file, 4096));
    if (page_ == nullptr || doorbell_ == nullptr) return false;
    if constexpr (native::has_bare_devices) doorbell_ += doorbell_offset();
    return true;
  }

  std::array<char, size - 16>& data() { return page_->data; }

  std::uint64_t call(Call call, std::uint64_t value = 0) {
    page_->value = value;
    page_->call = call;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const std::int64_t rung = native::now();
    *doorbell_ = 1;
    // Without -icount the guest may run on for a moment before it pauses.
    while (page_->call != Call::none) {
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (page_->counting) even_out_pause(rung);
    return page_->value;
  }

  // Instructions that this port's calls have spent on even_out_pause.
  std::int64_t spun() const { return spun_; }

 private:
  bool open_in_lockdown() {
    // The host cannot fault a page in, nor copy one that a fork has shared.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the host has to know the address
    void* const memory = mmap(reinterpret_cast<void*>(memory_address), size + 4096, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) return false;
    page_ = static_cast<Page*>(memory);
    doorbell_ = static_cast<volatile std::uint8_t*>(memory) + size;
    return true;
  }

  // By a race between QEMU's threads, a guest that pauses is sometimes taken for idle, and its clock jumps to
  // the next timer. Spinning to a fixed time beyond the next tick makes both outcomes the same to the kernel.
  // An interrupt makes a spin overshoot, which the following one takes up.
  void even_out_pause(std::int64_t rung) {
    constexpr std::int64_t longest_tick = 10'000'000;
    for (const std::int64_t margin : {100'000, 1'100'000, 1'300'000}) {
      spun_ += native::spin_until(rung + longest_tick + margin);
    }
  }

  // Firmware gives each device a page of its own, but the kernel packs small ones together.
  static std::size_t doorbell_offset() {
    constexpr off_t first_base_address = 0x10;
    std::uint32_t address = 0;
    const int fd = ::open(doorbell_config, O_RDONLY | O_CLOEXEC);
    const bool is_read = pread(fd, &address, sizeof address, first_base_address) == sizeof address;
    close(fd);
    return is_read ? (address & ~0xfU) % getpagesize() : 0;
  }

  static void* map(const char* file, std::size_t length) {
    const int fd = ::open(file, O_RDWR | O_CLOEXEC);
    if (fd < 0) return nullptr;
    void* const memory = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? nullptr : memory;
  }

  Page* page_ = nullptr;
  volatile std::uint8_t* doorbell_ = nullptr;
  std::int64_t spun_ = 0;
};

}  // namespace tracegate::mailbox
