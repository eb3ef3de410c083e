#pragma once

#include <set>
#include <string>

#include "base/files.h"
#include "model/result.h"

namespace tracegate {

// The kernel configs of one label's baselines, each once, as configs/HASH.config.
class ConfigStore {
 public:
  explicit ConfigStore(const fs::path& label_folder) : folder_(label_folder / "configs") {}

  // Empty if the file is missing, or no longer has that hash.
  KernelConfig load(const std::string& hash) const;
  void put(const KernelConfig& config) const;
  void keep_only(const std::set<std::string>& hashes) const;

 private:
  fs::path folder_;
};

}  // namespace tracegate
