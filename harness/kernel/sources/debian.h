#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "cache/cache.h"

namespace tracegate {

// "debian:6.12-rt" is {"6.12", "rt"}.
struct DebianSpec {
  std::string version;  // a series (6.12), a release (6.12.122) or an ABI name (6.1.0-59)
  std::string flavour;  // "", "rt" or "cloud"

  std::string text() const { return flavour.empty() ? version : version + "-" + flavour; }
};

// Takes what follows "debian:". Throws an InputError.
DebianSpec parse_debian_spec(std::string_view text);

struct DebianKernel {
  std::string package;  // linux-image-6.1.0-59-amd64
  std::string version;  // 6.1.195-1

  bool operator==(const DebianKernel&) const = default;
};

// The kernels in the output of `apt-cache show`.
std::vector<DebianKernel> parse_apt_records(std::string_view text);
std::optional<DebianKernel> newest_match(const std::vector<DebianKernel>& kernels, const DebianSpec& spec);

// Downloads a cached kernel's package if the cache has only its image. Does nothing for any other path.
void restore_debian_package(const fs::path& package, const Cache& cache, const Notify& notify);

// Whether Debian names a kernel so, as in "6.1.0-59-amd64".
bool is_debian_release(const std::string& release);
// These two download into a new folder inside `folder`, and install nothing.
fs::path download_debian_package(const std::string& name, const fs::path& folder, const Cache& cache);
std::vector<fs::path> download_debian_headers(const std::string& release, const fs::path& folder,
                                              const Cache& cache);

struct DebianListing {
  DebianSpec spec;
  DebianKernel kernel;
  bool cached = false;
};
// The newest kernel of each series and flavour, and every other one that is cached.
std::vector<DebianListing> list_debian_kernels(const Cache& cache);

}  // namespace tracegate
