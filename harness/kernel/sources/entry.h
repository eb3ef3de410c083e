#pragma once

// How sources keep what they download: each kernel is one folder in the cache's kernels/, an entry. It holds
// the image as vmlinuz, and beside that either the packages that it came in or a folder of its modules.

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
// Fills an entry from tar archives.
void add_kernel_tree(const std::vector<fs::path>& archives, const fs::path& folder);
// Makes an Error of that work an InputError about `origin`, since the user knows nothing of the folder.
void blame_on(const std::string& origin, const fs::path& folder, const std::function<void()>& work);

FetchedKernel kernel_in_entry(const fs::path& entry);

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

// The kernel of a spec that always stands for one entry. Afterwards `kernel list` shows the spec.
FetchedKernel fixed_kernel(const KernelSpec& spec, const fs::path& entry, const Cache& cache);

// The specs that start so, that have been through one of the two above, and whose entries are still there.
std::vector<KernelListing> recorded_kernels(std::string_view prefix, const Cache& cache);

}  // namespace tracegate
