#pragma once

// Where the image of a guest comes from. A source only names and fetches; what kind of image it has found,
// and which modules and debug symbols go with that, is worked out for all alike in kernel/image.h.
//
// A new source is one file here and one line in kernel_sources().

#include <string>
#include <vector>

#include "cache/cache.h"
#include "kernel/spec.h"

namespace tracegate {

struct FetchedKernel {
  fs::path image;
  fs::path origin;  // the package or build tree that holds its modules; empty for a bare image
};

// A row of `kernel list`.
struct KernelListing {
  std::string spec;
  std::string release;  // as `uname -r` prints it; empty if the image does not say
  std::string version;  // of its package, if it has one
  bool cached = false;
};

struct KernelSource {
  // For the user: how its specs are written, and what they mean.
  const char* form;
  const char* meaning;
  // These two take the text of --kernel, without a label.
  bool (*claims)(const std::string& spec);
  // The default one. Throws an InputError if the spec is malformed.
  std::string (*label)(const std::string& spec);
  // Downloads or unpacks into the cache, unless that has it.
  FetchedKernel (*fetch)(const KernelSpec& spec, const Cache& cache, const Notify& notify);
  // What it offers for that architecture, or else what the cache has of it. Null if there is nothing to list.
  std::vector<KernelListing> (*list)(const Architecture& architecture, const Cache& cache,
                                     const Notify& notify) = nullptr;
};

std::vector<const KernelSource*> kernel_sources();
// Null if none claims the spec.
const KernelSource* find_kernel_source(const std::string& spec);

extern const KernelSource debian_source;
extern const KernelSource mainline_source;
extern const KernelSource oci_source;
extern const KernelSource web_source;
// An image, a package, a tar archive or a build tree.
extern const KernelSource file_source;

}  // namespace tracegate
