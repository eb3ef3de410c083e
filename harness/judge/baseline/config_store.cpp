#include "judge/baseline/config_store.h"

#include "base/text.h"
#include "model/config_text.h"

namespace tracegate {
namespace {

constexpr const char* extension = ".config";

bool is_hash(const std::string& text) {
  return text.size() == 16 && parse_unsigned(text, 16);
}

}  // namespace

KernelConfig ConfigStore::load(const std::string& hash) const {
  if (!is_hash(hash)) return {};
  KernelConfig config = parse_config(try_read_file(folder_ / (hash + extension)).value_or(""));
  if (hash_config(config) != hash) config.clear();
  return config;
}

void ConfigStore::put(const KernelConfig& config) const {
  if (!config.empty())
    write_file_atomically(folder_ / (hash_config(config) + extension), config_to_text(config));
}

void ConfigStore::keep_only(const std::set<std::string>& hashes) const {
  std::error_code ignored;
  for (const fs::path& file : list_folder(folder_)) {
    const bool is_ours = file.extension() == extension && is_hash(file.stem());
    if (is_ours && !hashes.contains(file.stem())) fs::remove(file, ignored);
  }
}

}  // namespace tracegate
