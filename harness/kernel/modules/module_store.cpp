#include "kernel/modules/module_store.h"

#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "kernel/modules/module_index.h"
#include "kernel/packages/package.h"

namespace tracegate {
namespace {

// Soft dependencies ("pre: crc32c") may be aliases. A crypto algorithm's is served by NAME_generic.
Strings dependencies_of(const ElfFile& module, const ModuleTable& available) {
  Strings names;
  for (const std::string& entry : split(module.section(".modinfo"), std::string_view("\0", 1))) {
    const Strings words = split(entry.substr(0, entry.find("post:")), "=, ");
    for (std::size_t i = 1; i < words.size(); ++i) {
      const std::string name = canonical_module_name(words[i]);
      if (words[0] == "depends") names.push_back(name);
      for (const std::string& provider : {name, name + "_generic"}) {
        if (words[0] == "softdep" && available.contains(provider)) names.push_back(provider);
      }
    }
  }
  return names;
}

void save_table(const fs::path& file, const ModuleTable& table) {
  std::string rows;
  for (const auto& [name, text] : table) rows.append(name).append("\t").append(text).append("\n");
  write_file_atomically(file, hash_text(rows) + "\n" + rows);
}

// Nothing if the file is missing or damaged.
std::optional<ModuleTable> load_table(const fs::path& file) {
  const std::string contents = try_read_file(file).value_or("");
  std::string_view text = contents;
  const auto take = [&](char separator) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
  };
  if (const std::string_view hash = take('\n'); hash != hash_text(text)) return std::nullopt;
  ModuleTable table;
  while (!text.empty()) {
    const std::string_view name = take('\t');
    table.emplace_hint(table.end(), name, take('\n'));
  }
  return table;
}

ElfFile open_module(const fs::path& file) {
  std::optional<ElfFile> module = ElfFile::open(file);
  if (!module) throw Error(fmt::format("{} is damaged; remove it", file.native()));
  return std::move(*module);
}

}  // namespace

// The cache has a folder for each state of each source, with two tables and the modules that were wanted.
class ModuleStore::State {
 public:
  State(const KernelImage& image, Cache cache, Notify notify)
      : origin_(image.modules),
        kernel_(image.release.empty() ? image.file.string() : image.release),
        cache_(std::move(cache)),
        notify_(notify ? std::move(notify) : [](const std::string&) {}) {}

  // Once either has returned a table, that table never changes.
  const ModuleTable& places() { return table(places_, "places"); }
  const ModuleTable& symbols() { return table(symbols_, "symbols"); }

  std::string problem() {
    places();
    const std::lock_guard guard(mutex_);
    return problem_;
  }

  // Takes a name that places() has.
  fs::path extract(const std::string& name) {
    const std::string& place = places().at(name);
    fs::path file = folder_ / (name + ".ko");
    if (fs::exists(file)) return file;
    const Fd lock = cache_.lock("module-" + hash_text(file.native()));
    if (fs::exists(file)) return file;
    try {
      const std::string contents = decompress(source_->read(place));
      if (!ElfFile::from_memory(contents)) throw Error("it is not an ELF file");
      write_file_atomically(file, contents);
    } catch (const Error& error) {
      throw Error(fmt::format("cannot take the module {} from {}: {}", name, origin_.native(), error.what()));
    }
    return file;
  }

  void add_in_order(std::vector<fs::path>& files, std::set<std::string>& seen, const std::string& name) {
    // A stack, as a chain of dependencies may be of any length.
    struct Pending {
      std::string name;
      std::string needed_by;
      fs::path file;  // set once its dependencies are above it
    };
    for (std::vector<Pending> steps{{.name = name}}; !steps.empty();) {
      const Pending step = std::move(steps.back());
      steps.pop_back();
      if (!step.file.empty()) files.push_back(step.file);
      if (!seen.insert(step.name).second) continue;
      if (!places().contains(step.name)) throw Error(describe_missing(step.name, step.needed_by));
      steps.push_back({.name = step.name, .file = extract(step.name)});
      for (const std::string& dependency : dependencies_of(open_module(steps.back().file), places())) {
        steps.push_back({dependency, step.name});
      }
    }
  }

 private:
  std::string describe_missing(const std::string& name, const std::string& needed_by) {
    if (std::string cause = problem(); !cause.empty()) return cause;
    const std::string which = needed_by.empty() ? "" : fmt::format(", which {} needs", needed_by);
    return fmt::format("{} has no module {}{}", kernel_, printable(name), which);
  }

  const ModuleTable& table(std::optional<ModuleTable>& wanted, const char* file_name) {
    const std::lock_guard guard(mutex_);
    if (!wanted && !origin_.empty() && problem_.empty()) {
      try {
        if (!source_) open_source();
        wanted = load_table(folder_ / file_name);
        if (!wanted) make_table(wanted, file_name);
      } catch (const std::runtime_error& error) {
        problem_ = fmt::format("cannot read the modules of {}: {}", kernel_, error.what());
        notify_(problem_);
      }
    }
    return wanted ? *wanted : wanted.emplace();
  }

  void open_source() {
    std::unique_ptr<ModuleSource> source = ModuleSource::open(origin_);
    is_package_ = !fs::is_directory(origin_);
    const std::string family =
        is_package_ ? "packages" : "folder-" + hash_text(fs::canonical(origin_).native());
    folder_ = cache_.mark_used(cache_.folder() / "modules" / family / source->fingerprint());
    source_ = std::move(source);
  }

  void make_table(std::optional<ModuleTable>& wanted, const char* file_name) {
    const Fd lock = cache_.lock("modules-" + folder_.filename().string());
    wanted = load_table(folder_ / file_name);
    if (wanted) return;
    const bool needs_symbols = &wanted == &symbols_;
    if (needs_symbols || is_package_) {
      notify_(fmt::format("indexing the {} of {}; this is done once",
                          needs_symbols ? "module symbols" : "modules", kernel_));
    }
    ModuleIndex index = index_modules(*source_, needs_symbols, is_package_);
    if (!is_package_) remove_earlier_builds();
    save_table(folder_ / "places", index.places);
    if (index.symbols) save_table(folder_ / "symbols", *index.symbols);
    wanted = needs_symbols ? std::move(index.symbols) : std::move(index.places);
  }

  // A tree may be rebuilt many times a day.
  void remove_earlier_builds() const {
    std::error_code ignored;
    for (const fs::path& other : list_folder(folder_.parent_path())) {
      if (other != folder_) fs::remove_all(other, ignored);
    }
  }

  const fs::path origin_;
  const std::string kernel_;  // for messages
  const Cache cache_;
  const Notify notify_;

  std::mutex mutex_;  // guards the setting of all below
  std::unique_ptr<ModuleSource> source_;
  bool is_package_ = false;
  fs::path folder_;
  std::optional<ModuleTable> places_;
  std::optional<ModuleTable> symbols_;
  std::string problem_;
};

ModuleStore::ModuleStore(const KernelImage& image, const Cache& cache, Notify notify)
    : state_(std::make_unique<State>(image, cache, std::move(notify))) {}
ModuleStore::ModuleStore(ModuleStore&&) noexcept = default;
ModuleStore::~ModuleStore() = default;

std::string ModuleStore::problem() const {
  return state_->problem();
}

bool ModuleStore::has(std::string_view module) const {
  return state_->places().contains(canonical_module_name(module));
}

Strings ModuleStore::names() const {
  Strings names;
  for (const auto& [name, place] : state_->places()) names.push_back(name);
  return names;
}

Strings ModuleStore::modules_with(std::string_view symbol) const {
  if (symbol.empty() || contains(symbol, " ")) return {};
  const std::string word = fmt::format(" {} ", symbol);
  Strings found;
  for (const auto& [name, symbols] : state_->symbols()) {
    // Several times as quick as find(), which would stop at every space.
    if (memmem(symbols.data(), symbols.size(), word.data(), word.size()) != nullptr) found.push_back(name);
  }
  return found;
}

Strings ModuleStore::symbols_of(std::string_view module) const {
  if (!has(module)) return {};
  return probe_symbols(open_module(state_->extract(canonical_module_name(module))));
}

std::string ModuleStore::btf_of(std::string_view module) const {
  if (!has(module)) return "";
  return open_module(state_->extract(canonical_module_name(module))).section(".BTF");
}

std::vector<fs::path> ModuleStore::load_order(const Strings& modules) const {
  std::vector<fs::path> files;
  std::set<std::string> seen;
  for (const std::string& module : modules) state_->add_in_order(files, seen, canonical_module_name(module));
  return files;
}

}  // namespace tracegate
