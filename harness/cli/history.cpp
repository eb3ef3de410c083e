#include "judge/history/history.h"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "model/history_reader.h"
#include "run/jobs.h"
#include "sys/machine.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// Each holds a file and its index in memory, and more would only wait for the disk.
constexpr std::size_t most_readers = 8;

struct Listing {
  std::vector<fs::path> files;  // relative to the folder
  std::vector<UnreadableFile> unreadable;
};

// A link to a folder is not followed: it could lead in a circle.
Listing find_json_files(const fs::path& root) {
  Listing listing;
  for (std::vector<fs::path> folders{""}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    try {
      for (const fs::path& path : list_folder(root / folder)) {
        std::error_code ignored;
        if (fs::is_directory(fs::symlink_status(path, ignored))) {
          folders.push_back(folder / path.filename());
        } else if (has_extension(path, ".json") && fs::is_regular_file(path, ignored)) {
          listing.files.push_back(folder / path.filename());
        }
      }
    } catch (const SystemError& error) {
      listing.unreadable.push_back({folder, error.what()});
    }
  }
  return listing;
}

History read_history(const fs::path& folder) {
  Listing listing = find_json_files(folder);
  HistoryBuilder builder;
  std::mutex mutex;
  std::atomic<std::size_t> next = 0;
  const auto readers = static_cast<unsigned>(std::min(allowed_cpus().size(), most_readers));
  run_jobs(readers, readers, [&](std::size_t /*reader*/) {
    ResultSkimmer skimmer;
    for (std::size_t index = next++; index < listing.files.size(); index = next++) {
      if (interrupt_signal() != 0) throw Interrupted();
      const fs::path& file = listing.files[index];
      try {
        const std::optional<Result> result = skimmer.skim(folder / file);
        const std::lock_guard lock(mutex);
        if (result) builder.add(file, *result);
      } catch (const Error& error) {
        const std::lock_guard lock(mutex);
        listing.unreadable.push_back({file, error.what()});
      }
    }
  });

  History history = builder.finish();
  history.folder = folder;
  history.unreadable = std::move(listing.unreadable);
  std::ranges::sort(history.unreadable, {}, &UnreadableFile::file);
  return history;
}

}  // namespace

// Like `report`, it gates nothing.
int history_command(const Options& options) {
  const fs::path folder = options.arguments.at(0);
  if (std::error_code ignored; !fs::is_directory(folder, ignored))
    throw InputError(
        fmt::format("{} is not a folder; name the one that holds your results", folder.native()));
  if (!options.out.empty()) require_writable(options.out);

  const History history = read_history(folder);
  for (const auto& [file, problem] : history.unreadable)
    tell(fmt::format("warning: left out {}: {}", (folder / file).native(), problem));
  if (history.results.empty()) {
    throw InputError(fmt::format(
        "there is no result in {0} or its subfolders; store each run with --out {0}/NAME", folder.native()));
  }
  publish(history, options.format, options.out);
  return exit_code::pass;
}

}  // namespace tracegate
