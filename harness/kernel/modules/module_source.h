#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

// With '_' for '-', as the kernel writes it.
std::string canonical_module_name(std::string_view name);

struct StoredModule {
  std::string name;   // canonical, and only letters, digits and '_'
  std::string place;  // what its source finds it by; one line
  bool is_compressed = false;
};

// Where a kernel's modules lie: a package or a folder.
class ModuleSource {
 public:
  // `contents` gives the file as it is stored, and may be called once, during the visit.
  using Visit = std::function<void(const StoredModule&, const std::function<std::string()>& contents)>;

  static std::unique_ptr<ModuleSource> open(const fs::path& package_or_folder);
  virtual ~ModuleSource() = default;

  // A hash that changes whenever a module does.
  virtual std::string fingerprint() const = 0;
  // Visits one module of each name, on the calling thread.
  virtual void scan(unsigned threads, const Visit& visit) const = 0;
  // The file as it is stored.
  virtual std::string read(const std::string& place) const = 0;
};

}  // namespace tracegate
