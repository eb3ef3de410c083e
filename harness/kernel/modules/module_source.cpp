#include "kernel/modules/module_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "kernel/packages/package.h"

namespace tracegate {
namespace {

// Nothing unless the file is named as a module is. The name that results is safe as a file's name.
std::optional<StoredModule> module_at(const fs::path& file, std::string place) {
  constexpr std::size_t longest_name = 64;
  const std::string file_name = file.filename();
  const std::size_t dot = file_name.find('.');
  if (dot == 0 || dot > longest_name || contains(place, "\n")) return std::nullopt;
  const std::string suffix = file_name.substr(dot);
  if (!is_one_of(suffix, {".ko", ".ko.xz", ".ko.zst", ".ko.gz"})) return std::nullopt;
  const std::string name = canonical_module_name(file_name.substr(0, dot));
  if (!std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; }))
    return std::nullopt;
  return StoredModule{name, std::move(place), suffix != ".ko"};
}

// A module's place is its package's index in the family, and its position there.
class PackagedModules : public ModuleSource {
 public:
  explicit PackagedModules(const fs::path& package) : family_(package_family(package)) {
    const auto has_part = [&](std::string_view prefix) {
      return std::ranges::any_of(
          family_, [&](const fs::path& one) { return one.filename().native().starts_with(prefix); });
    };
    if (has_part("linux-binary-") && !has_part("linux-modules-"))
      throw Error("the kernel came without its linux-modules package");
  }

  std::string fingerprint() const override { return hash_package_family(family_); }

  void scan(unsigned threads, const Visit& visit) const override {
    std::set<std::string> seen;
    for (std::size_t index = 0; index < family_.size(); ++index) {
      PackageReader reader(family_[index], 0, threads);
      while (const auto file = reader.next()) {
        const auto module = module_at(file->path, fmt::format("{}:{}", index, file->position));
        if (module && seen.insert(module->name).second) visit(*module, [&] { return reader.contents(); });
      }
    }
  }

  std::string read(const std::string& place) const override {
    const std::size_t colon = place.find(':');
    const std::uint64_t index = parse_unsigned(place.substr(0, colon)).value_or(family_.size());
    const std::uint64_t position = parse_unsigned(place.substr(colon + 1)).value_or(0);
    if (index < family_.size()) {
      PackageReader reader(family_[index], position);
      if (const auto file = reader.next(); file && file->position == position) return reader.contents();
    }
    throw Error("the package has changed");
  }

 private:
  std::vector<fs::path> family_;
};

class ModuleFolder : public ModuleSource {
 public:
  explicit ModuleFolder(fs::path folder) : folder_(std::move(folder)) {
    // Links to folders are not followed: /lib/modules has some that lead to whole source trees.
    fs::recursive_directory_iterator entry(folder_, fs::directory_options::skip_permission_denied);
    for (; entry != fs::recursive_directory_iterator(); ++entry) {
      const fs::path& path = entry->path();
      if (path.filename().native().starts_with('.')) entry.disable_recursion_pending();
      if (!contains(path.filename().native(), ".ko")) continue;
      const auto module = module_at(path, path.lexically_relative(folder_));
      std::error_code ignored;
      if (!module || !entry->is_regular_file(ignored)) continue;
      StoredModule& kept = modules_.try_emplace(module->name, *module).first->second;
      if (rank(*module) < rank(kept)) kept = *module;
    }
  }

  std::string fingerprint() const override {
    std::string state;
    for (const auto& [name, module] : modules_) {
      const fs::path file = folder_ / module.place;
      state += fmt::format("{} {} {}\n", module.place, fs::file_size(file),
                           fs::last_write_time(file).time_since_epoch().count());
    }
    return hash_text(state);
  }

  void scan(unsigned /*threads*/, const Visit& visit) const override {
    for (const auto& entry : modules_) visit(entry.second, [&] { return read(entry.second.place); });
  }

  std::string read(const std::string& place) const override { return read_file(folder_ / place); }

 private:
  // As for modprobe, updates/ wins. Copies that packaging leaves in a build tree lie deeper than the
  // original.
  static std::tuple<bool, std::size_t, std::string> rank(const StoredModule& module) {
    return {!module.place.starts_with("updates/"), split(module.place, "/").size(), module.place};
  }

  fs::path folder_;
  std::map<std::string, StoredModule> modules_;
};

}  // namespace

std::string canonical_module_name(std::string_view name) {
  return replace_all(name, "-", "_");
}

std::unique_ptr<ModuleSource> ModuleSource::open(const fs::path& package_or_folder) {
  if (fs::is_directory(package_or_folder)) return std::make_unique<ModuleFolder>(package_or_folder);
  return std::make_unique<PackagedModules>(package_or_folder);
}

}  // namespace tracegate
