#pragma once

// Where the image of a guest comes from. A source only names and fetches; what kind of image it has found,
// and which modules and debug symbols go with that, is worked out for all alike in kernel/image.h.
//
// A new source is one file here and one line in find_kernel_source().

#include <string>

#include "cache/cache.h"

namespace tracegate {

struct FetchedKernel {
  fs::path image;
  fs::path origin;  // the package or build tree that holds its modules; empty for a bare image
};

// Each function takes the text of --kernel, without a label.
struct KernelSource {
  bool (*claims)(const std::string& spec);
  // The default one. Throws an InputError if the spec is malformed.
  std::string (*label)(const std::string& spec);
  // Downloads or unpacks into the cache, unless that has it.
  FetchedKernel (*fetch)(const std::string& spec, const Cache& cache, const Notify& notify);
};

// Null if none claims the spec.
const KernelSource* find_kernel_source(const std::string& spec);

extern const KernelSource debian_source;
// An image, a package or a build tree.
extern const KernelSource file_source;

}  // namespace tracegate
