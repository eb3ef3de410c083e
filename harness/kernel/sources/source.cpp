#include "kernel/sources/source.h"

namespace tracegate {

std::vector<const KernelSource*> kernel_sources() {
  return {&debian_source, &mainline_source, &oci_source, &web_source, &file_source};
}

const KernelSource* find_kernel_source(const std::string& spec) {
  for (const KernelSource* source : kernel_sources()) {
    if (source->claims(spec)) return source;
  }
  return nullptr;
}

}  // namespace tracegate
