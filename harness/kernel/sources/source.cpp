#include "kernel/sources/source.h"

namespace tracegate {

const KernelSource* find_kernel_source(const std::string& spec) {
  for (const KernelSource* source : {&debian_source, &file_source}) {
    if (source->claims(spec)) return source;
  }
  return nullptr;
}

}  // namespace tracegate
