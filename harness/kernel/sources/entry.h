#pragma once

// How sources keep what they download: each kernel is one folder in the cache's kernels/, an entry.

#include <functional>
#include <optional>
#include <string>

#include "kernel/sources/source.h"

namespace tracegate {

// Unless the entry is there, has `fill` write it into a new folder, which takes its place only if that
// succeeds. Returns the entry's path.
fs::path make_entry(const Cache& cache, const std::string& name,
                    const std::function<void(const fs::path& folder)>& fill);

// Completes an entry that holds the packages of one kernel, by putting the image beside them.
void add_packaged_image(const fs::path& folder);
// The kernel in such an entry.
FetchedKernel packaged_kernel(const fs::path& entry);

// A spec whose meaning moves, such as a series or a tag. Each function gives the name of an entry.
struct MovingSpec {
  // Asks the source, and makes the entry.
  std::function<std::string()> fetch_newest;
  // What else in the cache would do, if the source has never answered. Optional.
  std::function<std::optional<std::string>()> find_substitute;
};

// The entry that the spec stands for. The source is asked once a day, or if the spec wants a refresh. If that
// fails, its last answer holds, so a warm cache works offline.
fs::path follow_spec(const KernelSpec& spec, const MovingSpec& moving, const Cache& cache,
                     const Notify& notify);

// Lets `kernel list` show a spec for an entry whose name does not tell one.
void record_spec(const KernelSpec& spec, const fs::path& entry, const Cache& cache);
// The recorded specs that start so, and whose entries are still in the cache.
std::vector<KernelListing> recorded_kernels(std::string_view prefix, const Cache& cache,
                                            FetchedKernel (*kernel_in)(const fs::path& entry));

}  // namespace tracegate
