#pragma once

#include "model/result.h"
#include "target/kernel_image.h"

namespace tracegate {

// These never fail and never use the network: a config that cannot be found or read is empty.

// From the image's package, else from the image itself (CONFIG_IKCONFIG), else from its build tree or a
// config-RELEASE beside it. What has to be unpacked is kept in the cache.
KernelConfig find_kernel_config(const KernelImage& image, const Cache& cache);
// From /proc/config.gz, else from /boot.
KernelConfig host_kernel_config();

// Sets the run's config, and its environment's hash of that.
void record_config(KernelRun& run, const KernelSpec& spec, const KernelImage& image);

}  // namespace tracegate
