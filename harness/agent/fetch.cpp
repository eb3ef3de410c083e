#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/requests.h"
#include "base/fd.h"
#include "tracefs/tracefs.h"

namespace tracegate {
namespace {

template <typename Value>
Value read_at(const Fd& file, std::uint64_t offset) {
  Value value{};
  checked(pread(file.get(), &value, sizeof value, static_cast<off_t>(offset)), "cannot read /proc/kcore");
  return value;
}

std::string read_kernel_memory(std::uint64_t address, std::uint64_t size) {
  const Fd core = Fd::open("/proc/kcore", O_RDONLY);
  const auto header = read_at<Elf64_Ehdr>(core, 0);
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = read_at<Elf64_Phdr>(core, header.e_phoff + i * header.e_phentsize);
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz) continue;
    std::string memory(size, '\0');
    const auto offset = static_cast<off_t>(segment.p_offset + (address - segment.p_vaddr));
    memory.resize(checked(pread(core.get(), memory.data(), size, offset), "cannot read /proc/kcore"));
    return memory;
  }
  return "";
}

}  // namespace

std::string fetch_here(const Fetch& fetch) {
  try {
    if (fetch.size > 0) return read_kernel_memory(fetch.address, fetch.size);
    const fs::path path =
        fetch.file.starts_with('/') ? fs::path(fetch.file) : Tracefs::open().path() / fetch.file;
    std::error_code missing;
    if (!fs::is_directory(path, missing)) return read_file(path);
    std::string listing;
    for (const fs::path& entry : list_folder(path)) listing += entry.filename().string() + "\n";
    return listing;
  } catch (const Error&) {
    return "";
  }
}

}  // namespace tracegate
