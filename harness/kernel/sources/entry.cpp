#include "kernel/sources/entry.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "kernel/image.h"
#include "kernel/packages/kernel_tree.h"
#include "kernel/packages/package.h"

namespace tracegate {
namespace {

// It has two lines: the spec, and the name of its entry.
fs::path record_of(const KernelSpec& spec, const Cache& cache) {
  return cache.specs() / hash_text(spec.text);
}

// Nothing if the record is missing or damaged, or its entry has gone.
std::optional<fs::path> recorded_entry(const fs::path& record, const Cache& cache) {
  const Strings lines = split(try_read_file(record).value_or(""), "\n");
  if (lines.size() != 2 || !fs::exists(cache.kernels() / lines[1])) return std::nullopt;
  return cache.kernels() / lines[1];
}

void record_spec(const KernelSpec& spec, const fs::path& entry, const Cache& cache) {
  try {
    write_file_atomically(record_of(spec, cache),
                          fmt::format("{}\n{}\n", spec.text, entry.filename().native()));
  } catch (const SystemError&) {
    // A full disk costs the next run only another question to the source.
  }
}

bool is_from_today(const fs::path& record) {
  std::error_code missing;
  const fs::file_time_type written = fs::last_write_time(record, missing);
  return !missing && std::chrono::abs(fs::file_time_type::clock::now() - written) < std::chrono::hours(24);
}

}  // namespace

fs::path make_entry(const Cache& cache, const std::string& name,
                    const std::function<void(const fs::path& folder)>& fill) {
  fs::path entry = cache.mark_used(cache.kernels() / name);
  if (fs::exists(entry)) return entry;
  const Fd lock = cache.lock("kernel-" + hash_text(name));
  if (fs::exists(entry)) return entry;
  // Only its owner can enter a TempFolder itself.
  const TempFolder work(cache.kernels());
  create_folder(work.path() / name);
  fill(work.path() / name);
  fs::rename(work.path() / name, entry);
  return entry;
}

void add_packaged_image(const fs::path& folder) {
  const FetchedKernel kernel = kernel_in_entry(folder);
  write_file_atomically(kernel.image, read_packaged_kernel(kernel.origin));
}

void add_kernel_tree(const std::vector<fs::path>& archives, const fs::path& folder) {
  unpack_kernel_tree(archives, folder / "vmlinuz", folder / "modules");
}

void blame_on(const std::string& origin, const fs::path& folder, const std::function<void()>& work) {
  try {
    work();
  } catch (const SystemError&) {
    throw;
  } catch (const Error& error) {
    std::string cause = replace_all(error.what(), folder.native() + "/", "");
    // A package's reader starts its message as we do.
    if (cause.starts_with("cannot take")) cause.erase(0, cause.find(": ") + 2);
    throw InputError(fmt::format("cannot take a kernel from {}: {}", origin, cause));
  }
}

FetchedKernel kernel_in_entry(const fs::path& entry) {
  for (const fs::path& file : list_folder(entry)) {
    // Any one package leads to the others.
    if (is_one_of(file.extension().native(), {".deb", ".rpm"}) || file.filename() == "modules")
      return {entry / "vmlinuz", file};
  }
  return {entry / "vmlinuz"};
}

fs::path follow_spec(const KernelSpec& spec, const MovingSpec& moving, const Cache& cache,
                     const Notify& notify) {
  const fs::path record = record_of(spec, cache);
  const auto fresh_entry = [&] {
    return !spec.refresh && is_from_today(record) ? recorded_entry(record, cache) : std::nullopt;
  };
  if (const auto entry = fresh_entry()) return cache.mark_used(*entry);
  const Fd lock = cache.lock("spec-" + record.filename().string());
  std::optional<fs::path> entry = fresh_entry();
  if (entry) return cache.mark_used(*entry);
  try {
    entry = cache.kernels() / moving.fetch_newest();
  } catch (const Error& error) {
    entry = recorded_entry(record, cache);
    if (!entry && moving.find_substitute) {
      if (const auto name = moving.find_substitute()) entry = cache.kernels() / *name;
    }
    if (!entry) throw;
    notify(fmt::format("using the cached {}: {}", spec.text, first_line(error.what())));
  }
  // Also after a failure, so that a machine that is offline waits for the network only once a day.
  record_spec(spec, *entry, cache);
  return cache.mark_used(*entry);
}

FetchedKernel fixed_kernel(const KernelSpec& spec, const fs::path& entry, const Cache& cache) {
  if (recorded_entry(record_of(spec, cache), cache) != entry) record_spec(spec, entry, cache);
  return kernel_in_entry(entry);
}

std::vector<KernelListing> recorded_kernels(std::string_view prefix, const Cache& cache) {
  std::vector<KernelListing> listings;
  for (const fs::path& record : list_folder(cache.specs())) {
    const std::string spec = first_line(try_read_file(record).value_or(""));
    const auto entry = recorded_entry(record, cache);
    if (entry && spec.starts_with(prefix))
      listings.push_back({spec, inspect_image(kernel_in_entry(*entry).image).release, "", true});
  }
  std::ranges::sort(listings, {}, &KernelListing::spec);
  return listings;
}

}  // namespace tracegate
