#pragma once

#include "kernel/image.h"
#include "model/result.h"

namespace tracegate {

// These never fail and never use the network: a config that cannot be found or read is empty.

// From the image's package, else from the image itself (CONFIG_IKCONFIG), else from its build tree or a
// config-RELEASE beside it. What has to be unpacked is kept in the cache.
KernelConfig find_kernel_config(const KernelImage& image, const Cache& cache);
// From the contents of a config file, which may be compressed.
KernelConfig config_in(std::string contents);

}  // namespace tracegate
