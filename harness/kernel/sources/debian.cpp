// debian:SERIES, from Debian's archive.

#include <fmt/format.h>

#include <cstring>

#include "arch/architecture.h"
#include "kernel/debian/downloads.h"
#include "kernel/debian/releases.h"
#include "kernel/sources/entry.h"

namespace tracegate {
namespace {

constexpr std::string_view debian_prefix = "debian:";

// An entry is named as Debian names a package's file.
std::string entry_name(const DebianKernel& kernel) {
  return kernel.package + "_" + kernel.version;
}

std::vector<DebianKernel> cached_debian_kernels(const Cache& cache) {
  std::vector<DebianKernel> kernels;
  for (const fs::path& entry : list_folder(cache.kernels())) {
    const Strings parts = split(entry.filename().string(), "_");
    if (parts.size() == 2 && spec_of_debian_package(parts[0])) kernels.push_back({parts[0], parts[1]});
  }
  return kernels;
}

std::vector<DebianKernel> kernels_among(const DebianPackages& packages) {
  std::vector<DebianKernel> kernels;
  for (const DebianPackage& package : packages) {
    if (spec_of_debian_package(package.name)) kernels.push_back({package.name, package.version});
  }
  return kernels;
}

void require_releases(DebianArchive& archive) {
  const auto is_served = [&](const std::string& codename) { return archive.has_suite(codename); };
  if (std::ranges::none_of(all_debian_releases(archive), is_served)) {
    throw Error(
        fmt::format("{} has none of Debian's releases; TRACEGATE_DEBIAN_MIRROR names the folder that "
                    "holds dists/",
                    archive.address()));
  }
}

std::string fetch_from_archive(const DebianSpec& spec, const Cache& cache, const Notify& notify) {
  DebianArchive archive(spec.architecture->debian, cache, notify);
  const auto match = [&](const DebianPackages& all) { return newest_match(kernels_among(all), spec); };
  const DebianPackages offered = first_sufficient_release(
      archive, spec.series(), notify, [&](const DebianPackages& all) { return match(all).has_value(); });
  const std::optional<DebianKernel> kernel = match(offered);
  if (!kernel) {
    require_releases(archive);
    throw InputError(fmt::format("{} has no kernel for debian:{}; `tracegate kernel list` shows what it has",
                                 archive.address(), spec.text()));
  }
  make_entry(cache, entry_name(*kernel), [&](const fs::path& folder) {
    notify("downloading " + kernel->package);
    download_debian_kernel(archive, offered, *kernel, folder, notify);
    add_packaged_image(folder);
  });
  return entry_name(*kernel);
}

bool names_debian(const std::string& spec) {
  return spec.starts_with(debian_prefix);
}

std::string debian_label(const std::string& spec) {
  return "debian-" + parse_debian_spec(spec.substr(debian_prefix.size())).text();
}

FetchedKernel fetch_debian(const KernelSpec& given, const Cache& cache, const Notify& notify) {
  const DebianSpec spec = parse_debian_spec(given.text.substr(debian_prefix.size()));
  const auto cached = [&]() -> std::optional<std::string> {
    const auto kernel = newest_match(cached_debian_kernels(cache), spec);
    return kernel ? std::optional(entry_name(*kernel)) : std::nullopt;
  };
  const auto fetch = [&] { return fetch_from_archive(spec, cache, notify); };
  if (spec.version == spec.series())
    return kernel_in_entry(follow_spec(given, {fetch, cached}, cache, notify));
  const std::optional<std::string> name = cached();
  return kernel_in_entry(cache.mark_used(cache.kernels() / (name ? *name : fetch())));
}

// What each series and flavour stands for, by the text of its spec.
using SeriesKernels = std::map<std::string, DebianKernel>;

// A series that is already there keeps its kernel.
void add_series(SeriesKernels& series, const std::vector<DebianKernel>& kernels) {
  for (const DebianKernel& kernel : kernels) {
    const DebianSpec exact = spec_of_debian_package(kernel.package).value();
    const DebianSpec spec{exact.series(), exact.flavour, exact.architecture};
    if (!series.contains(spec.text())) series.emplace(spec.text(), newest_match(kernels, spec).value());
  }
}

void add_offered_series(SeriesKernels& series, const Architecture& architecture, const Cache& cache,
                        const Notify& notify) {
  DebianArchive archive(architecture.debian, cache, notify);
  require_releases(archive);
  for (const std::string& codename : all_debian_releases(archive)) {
    std::vector<DebianKernel> kernels;
    for (const std::string& suite : debian_suites(codename))
      append(kernels, kernels_among(archive.packages(suite, kernel_package_prefix)));
    std::erase_if(kernels, [&](const DebianKernel& kernel) {
      return !gives_series(codename, spec_of_debian_package(kernel.package).value().series());
    });
    add_series(series, kernels);
  }
}

// The kernel of each series and flavour, and every other one that is cached.
std::vector<KernelListing> list_debian(const Architecture& architecture, const Cache& cache,
                                       const Notify& notify) {
  SeriesKernels series;
  try {
    add_offered_series(series, architecture, cache, notify);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    notify(fmt::format("the list lacks some of Debian's kernels: {}", error.what()));
  }
  const std::vector<DebianKernel> cached = cached_debian_kernels(cache);
  add_series(series, cached);

  std::vector<KernelListing> listings;
  const auto add = [&](const std::string& spec, const DebianKernel& kernel) {
    const std::string release = replace_all(replace_all(kernel.package, "linux-image-", ""), "-unsigned", "");
    listings.push_back(
        {std::string(debian_prefix) + spec, release, kernel.version, std::ranges::count(cached, kernel) > 0});
  };
  for (const auto& [spec, kernel] : series) add(spec, kernel);
  for (const DebianKernel& kernel : cached) {
    if (std::ranges::count(series, kernel, &SeriesKernels::value_type::second) == 0)
      add(spec_of_debian_package(kernel.package).value().text(), kernel);
  }
  std::ranges::sort(listings, [](const KernelListing& one, const KernelListing& other) {
    return strverscmp(one.spec.c_str(), other.spec.c_str()) < 0;
  });
  return listings;
}

}  // namespace

const KernelSource debian_source{
    "debian:SERIES", "The newest of that series in Debian's archive; add -arm64 for that",
    names_debian,    debian_label,
    fetch_debian,    list_debian};

}  // namespace tracegate
