#include "sys/kernel_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace tracegate {
namespace {

template <typename Value>
Value header_at(const Fd& core, std::uint64_t offset) {
  Value value{};
  checked(pread(core.get(), &value, sizeof value, static_cast<off_t>(offset)), "cannot read /proc/kcore");
  return value;
}

}  // namespace

bool KernelMemory::is_readable() {
  return static_cast<bool>(Fd(open("/proc/kcore", O_RDONLY | O_CLOEXEC)));
}

KernelMemory::KernelMemory() : core_(Fd::open("/proc/kcore", O_RDONLY)) {
  const auto header = header_at<Elf64_Ehdr>(core_, 0);
  Elf64_Phdr ram{};
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = header_at<Elf64_Phdr>(core_, header.e_phoff + i * header.e_phentsize);
    if (segment.p_type == PT_LOAD) segments_.push_back({segment.p_vaddr, segment.p_memsz, segment.p_offset});
    if (segment.p_type == PT_LOAD && segment.p_paddr != UINT64_MAX && segment.p_memsz > ram.p_memsz)
      ram = segment;
  }
  // Its part of the array is listed too, rounded out to whole pages.
  const auto page_size = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  for (const Segment& segment : segments_) {
    if (segment.size - ram.p_memsz / page_size * page_record_size >= 2 * page_size) continue;
    layout_ = {ram.p_vaddr, ram.p_memsz,
               segment.address + ram.p_paddr / page_size * page_record_size % page_size};
  }
}

std::string KernelMemory::read(std::uint64_t address, std::uint64_t size) const {
  for (const Segment& segment : segments_) {
    if (address - segment.address >= segment.size) continue;
    std::string memory(size, '\0');
    const auto offset = static_cast<off_t>(segment.offset + (address - segment.address));
    memory.resize(std::max<ssize_t>(pread(core_.get(), memory.data(), size, offset), 0));
    return memory;
  }
  return "";
}

std::vector<std::uint64_t> KernelMemory::words(std::uint64_t address, std::size_t count) const {
  std::vector<std::uint64_t> words(count);
  const std::size_t size = count * sizeof(std::uint64_t);
  read(address, size).copy(reinterpret_cast<char*>(words.data()), size);
  return words;
}

}  // namespace tracegate
