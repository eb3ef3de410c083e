#include "judge/baseline/baseline_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/fd.h"
#include "judge/baseline/baseline_cell.h"
#include "model/config_text.h"
#include "model/documents.h"
#include "model/names.h"

namespace tracegate {
namespace {

struct BaselineFile {
  fs::path path;
  std::string label;
  Clock clock;
  std::string scenario;
};

// Other files, such as a README or a write in progress, are not ours to read.
std::vector<BaselineFile> list_files(const fs::path& folder, std::string_view label,
                                     const std::vector<Clock>& clocks = {Clock::instructions, Clock::wall}) {
  std::vector<BaselineFile> files;
  for (const Clock clock : clocks) {
    for (const fs::path& path : list_folder(folder / label / name_of(clock))) {
      if (path.extension() == ".json" && is_plain_name(path.stem().native()))
        files.push_back({path, std::string(label), clock, path.stem()});
    }
  }
  return files;
}

std::vector<BaselineFile> list_all_files(const fs::path& folder) {
  std::vector<BaselineFile> files;
  for (const fs::path& path : list_folder(folder)) {
    const std::string label = path.filename();
    if (is_plain_name(label)) std::ranges::move(list_files(folder, label), std::back_inserter(files));
  }
  return files;
}

Baseline read_baseline(const BaselineFile& file) {
  Baseline baseline = baseline_from_json(read_document_file(file.path), file.path.native());
  if (baseline.clock != file.clock) {
    throw InputError(fmt::format("{}: holds figures of the {} clock, but is filed under {}",
                                 file.path.native(), name_of(baseline.clock), name_of(file.clock)));
  }
  baseline.label = file.label;
  baseline.scenario = file.scenario;
  return baseline;
}

std::vector<Baseline> read_baselines(const std::vector<BaselineFile>& files) {
  std::vector<Baseline> baselines(files.size());
  std::transform(files.begin(), files.end(), baselines.begin(), read_baseline);
  return baselines;
}

bool is_config_hash(const std::string& text) {
  return text.size() == 16 && parse_unsigned(text, 16);
}

fs::path config_file(const fs::path& label_folder, const std::string& hash) {
  return label_folder / "configs" / (hash + ".config");
}

void drop_unused_configs(const fs::path& folder, const std::string& label) {
  std::set<std::string> used;
  try {
    for (const Baseline& baseline : read_baselines(list_files(folder, label))) {
      for (const BaselineCell& cell : baseline.cells) used.insert(cell.environment.config_hash);
    }
  } catch (const InputError&) {
    return;  // a file that cannot be read may need any of them
  }
  std::error_code ignored;
  for (const fs::path& file : list_folder(folder / label / "configs")) {
    const bool is_ours = file.extension() == ".config" && is_config_hash(file.stem());
    if (is_ours && !used.contains(file.stem())) fs::remove(file, ignored);
  }
}

// The folder itself is locked, so that no lock file ends up under version control.
Fd lock_folder(const fs::path& folder) {
  create_folder(folder);
  Fd lock = Fd::open(folder, O_RDONLY | O_DIRECTORY);
  const std::string action = "cannot lock " + folder.string();
  while (flock(lock.get(), LOCK_EX) < 0) {
    if (errno != EINTR) throw SystemError(action);
  }
  return lock;
}

// Changes to a folder's baselines, held in memory until every file concerned has been read.
class Draft {
 public:
  void put(const BaselineFile& file, BaselineCell cell) {
    Entry& entry = open(file);
    entry.changed = true;
    cell.profile.stacks.clear();
    std::vector<BaselineCell>& cells = entry.baseline.cells;
    if (const auto stored = std::ranges::find(cells, cell.tracer, &BaselineCell::tracer);
        stored != cells.end()) {
      *stored = std::move(cell);
      return;
    }
    const auto place = cell.tracer == control_tracer ? cells.begin() : cells.end();
    cells.insert(place, std::move(cell));
  }

  bool holds(const BaselineFile& file, std::string_view tracer) {
    return find_tracer(open(file).baseline, tracer) != nullptr;
  }

  void remove(const BaselineFile& file, std::string_view tracer) {
    Entry& entry = open(file);
    entry.changed |= std::erase_if(entry.baseline.cells,
                                   [&](const BaselineCell& cell) { return cell.tracer == tracer; }) > 0;
  }

  // Returns the files written.
  std::vector<fs::path> write() const {
    std::vector<fs::path> written;
    for (const auto& [path, entry] : entries_) {
      if (!entry.changed) continue;
      if (entry.baseline.cells.empty()) {
        std::error_code error;
        fs::remove(path, error);
        if (error) throw SystemError("cannot remove " + path.string(), error.value());
      } else {
        write_file_atomically(path, baseline_to_json(entry.baseline));
        written.push_back(path);
      }
    }
    return written;
  }

 private:
  struct Entry {
    Baseline baseline;
    bool changed = false;
  };

  Entry& open(const BaselineFile& file) {
    const auto [place, is_new] =
        entries_.try_emplace(file.path, Entry{{file.label, file.clock, file.scenario}});
    std::error_code error;
    if (is_new && (fs::exists(file.path, error) || error)) place->second.baseline = read_baseline(file);
    return place->second;
  }

  std::map<fs::path, Entry> entries_;
};

}  // namespace

bool BaselineStore::holds_any() const {
  return !list_all_files(folder_).empty();
}

bool BaselineStore::holds(std::string_view scenario) const {
  return std::ranges::count(list_all_files(folder_), scenario, &BaselineFile::scenario) > 0;
}

std::vector<Baseline> BaselineStore::load(std::string_view label, Clock clock) const {
  return read_baselines(list_files(folder_, label, {clock}));
}

std::vector<Baseline> BaselineStore::load_all() const {
  return read_baselines(list_all_files(folder_));
}

KernelConfigs BaselineStore::configs_of(const std::vector<Baseline>& baselines) const {
  KernelConfigs configs;
  for (const Baseline& baseline : baselines) {
    for (const BaselineCell& cell : baseline.cells) {
      const std::string& hash = cell.environment.config_hash;
      if (configs.contains(hash) || !is_config_hash(hash)) continue;
      KernelConfig config =
          parse_config(try_read_file(config_file(folder_ / baseline.label, hash)).value_or(""));
      // A file that is missing or was edited does not have that hash.
      if (hash_config(config) == hash) configs.emplace(hash, std::move(config));
    }
  }
  return configs;
}

BaselineStore::Saved BaselineStore::save(const Result& result) const {
  const Fd lock = lock_folder(folder_);
  Draft draft;
  Saved saved;
  std::set<std::string> labels_saved;
  for (const Cell& cell : result.cells) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    const BaselineFile file{folder_ / kernel.label / name_of(kernel.clock) / (cell.scenario + ".json"),
                            kernel.label, kernel.clock, cell.scenario};
    if (kernel.is_reference) {
      saved.skipped.push_back(cell.path() + ": measured on the reference kernel");
    } else if (const auto unfit = unfit_as_baseline(cell)) {
      // Left in the baseline, what the kernel lacks would fail every later run. A missing tool or privilege
      // is this machine's affair.
      const char* const fate = !draft.holds(file, cell.tracer) ? ""
                               : cell.kernel_lacks             ? "; removed from the baseline"
                                                               : "; the stored cell is kept";
      if (cell.kernel_lacks) draft.remove(file, cell.tracer);
      saved.skipped.push_back(fmt::format("{}: {}{}", cell.path(), *unfit, fate));
    } else {
      draft.put(file, to_baseline_cell(cell, kernel.environment));
      labels_saved.insert(kernel.label);
      ++saved.cells;
    }
  }
  saved.files = draft.write();
  for (const KernelRun& kernel : result.kernels) {
    if (kernel.is_reference) continue;
    if (labels_saved.contains(kernel.label) && !kernel.config.empty())
      write_file_atomically(config_file(folder_ / kernel.label, hash_config(kernel.config)),
                            config_to_text(kernel.config));
    drop_unused_configs(folder_, kernel.label);
  }
  return saved;
}

}  // namespace tracegate
