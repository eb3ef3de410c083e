#include "agent/requests.h"
#include "sys/kernel_memory.h"
#include "tracefs/tracefs.h"

namespace tracegate {

std::string fetch_here(const Fetch& fetch) {
  try {
    if (fetch.size > 0) return KernelMemory().read(fetch.address, fetch.size);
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
