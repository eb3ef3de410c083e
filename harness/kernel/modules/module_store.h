#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "cache/cache.h"
#include "kernel/image.h"

namespace tracegate {

// The loadable modules of a guest's kernel. The work is done on first use and kept in the cache; several
// threads and processes may ask at once. Names may have '-' or '_', and come back with '_', as in the kernel.
class ModuleStore {
 public:
  ModuleStore(const KernelImage& image, const Cache& cache, Notify notify);
  ModuleStore(ModuleStore&&) noexcept;
  ~ModuleStore();

  // Why the modules cannot be had, as when their package is damaged; else empty.
  // The user has been told, and the store acts as if the kernel had none.
  std::string problem() const;

  bool has(std::string_view module) const;
  Strings names() const;

  // Symbols are functions, local ones included, and __tracepoint_NAME. The first call on a kernel reads
  // every module, which takes seconds; nothing else here needs that.
  Strings modules_with(std::string_view symbol) const;
  // Sorted; empty if there is no such module.
  Strings symbols_of(std::string_view module) const;
  // Its .BTF section; empty if it has none, or there is no such module.
  std::string btf_of(std::string_view module) const;

  // Uncompressed NAME.ko files with their signatures, each once and after those that it depends on.
  // Throws an Error if one is missing or damaged.
  std::vector<fs::path> load_order(const Strings& modules) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tracegate
