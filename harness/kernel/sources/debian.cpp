#include "kernel/sources/debian.h"

#include <fmt/format.h>

#include <cctype>
#include <cstdio>
#include <cstring>
#include <set>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/programs.h"
#include "kernel/packages/package.h"
#include "kernel/sources/source.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view package_prefix = "linux-image-";

// "linux-image-6.12.122+deb12-rt-amd64" is {"6.12.122", "rt"}; "linux-image-6.1.0-59-amd64" is {"6.1.0-59",
// ""}. Nothing for meta and debug packages.
std::optional<DebianSpec> exact_spec(std::string_view package) {
  if (package.ends_with("-unsigned")) package.remove_suffix(std::strlen("-unsigned"));
  if (!package.starts_with(package_prefix) || !package.ends_with("-" + architecture().debian))
    return std::nullopt;
  Strings parts = split(package.substr(package_prefix.size()), "-");
  parts.pop_back();
  DebianSpec spec;
  if (!parts.empty() && is_one_of(parts.back(), {"rt", "cloud"})) {
    spec.flavour = parts.back();
    parts.pop_back();
  }
  const std::string name = join(parts, "-");
  spec.version = name.substr(0, name.find('+'));
  if (split(spec.version, ".").size() < 3) return std::nullopt;
  return spec;
}

std::string series_of(const DebianSpec& exact) {
  const Strings numbers = split(exact.version, ".");
  return numbers[0] + "." + numbers[1];
}

bool matches(const DebianKernel& kernel, const DebianSpec& spec) {
  const auto exact = exact_spec(kernel.package);
  return exact && exact->flavour == spec.flavour &&
         is_one_of(spec.version,
                   {series_of(*exact), exact->version, kernel.version.substr(0, kernel.version.find('-'))});
}

// A cache folder is named as Debian names a package's file.
std::string folder_name(const DebianKernel& kernel) {
  return kernel.package + "_" + kernel.version;
}

fs::path cached_image(const Cache& cache, const DebianKernel& kernel) {
  return cache.kernels() / folder_name(kernel) / "vmlinuz";
}

fs::path package_beside(const fs::path& image) {
  return image.parent_path() / "package.deb";
}

std::vector<DebianKernel> cached_kernels(const Cache& cache) {
  std::vector<DebianKernel> kernels;
  for (const fs::path& folder : list_folder(cache.kernels())) {
    const Strings parts = split(folder.filename().string(), "_");
    if (parts.size() == 2 && exact_spec(parts[0]) && fs::exists(folder / "vmlinuz"))
      kernels.push_back({parts[0], parts[1]});
  }
  return kernels;
}

// apt, with the system's package lists or with lists of our own, which need no root to update.
class Apt {
 public:
  Apt() = default;
  explicit Apt(const fs::path& own_folder)
      : options_{"-o", "Dir::State::Lists=" + (own_folder / "lists").string(), "-o",
                 "Dir::Cache=" + own_folder.string()} {
    create_folder(own_folder / "lists/partial");
    run("apt-get", {"update"});
  }

  std::vector<DebianKernel> kernels() const {
    try {
      return parse_apt_records(
          run("apt-cache", {"show", "^linux-image-[0-9].*-" + architecture().debian + "(-unsigned)?$"}));
    } catch (const Unsupported&) {
      throw;
    } catch (const Error&) {
      return {};  // also how apt-cache says that nothing matches
    }
  }

  // The folder must hold nothing else.
  std::vector<fs::path> download(const Strings& packages, const fs::path& folder) const {
    create_folder(folder);
    Strings arguments = packages;
    arguments.insert(arguments.begin(), "download");
    run("apt-get", arguments, folder);
    std::vector<fs::path> files = list_folder(folder);
    if (files.size() != packages.size()) throw Error("apt-get did not download " + join(packages, ", "));
    return files;
  }

  std::string dependencies(const std::string& package) const {
    return run("apt-cache", {"depends", package});
  }

 private:
  std::string run(const std::string& program, const Strings& arguments, const fs::path& folder = {}) const {
    if (!find_program(program, ".")) {
      throw Unsupported(fmt::format("debian: kernels need {}; elsewhere, give the path of a .deb", program));
    }
    Launch launch{.command = {program}, .folder = folder, .variables = variables_with({"LC_ALL=C"})};
    append(launch.command, options_);
    append(launch.command, arguments);
    const Captured captured = capture(launch, 30min);
    if (captured.status.success()) return captured.output;
    throw Error(fmt::format("{} {} {}\n{}", program, arguments[0], captured.status.describe(),
                            last_lines(captured.errors, 4)));
  }

  Strings options_;
};

void download_to_cache(const Apt& apt, const DebianKernel& kernel, const Cache& cache) {
  const TempFolder download(cache.kernels());
  const fs::path package = apt.download({kernel.package + "=" + kernel.version}, download.path())[0];
  const fs::path image = cached_image(cache, kernel);
  const std::string contents = read_packaged_kernel(package);
  create_folder(image.parent_path());
  checked(std::rename(package.c_str(), package_beside(image).c_str()), "cannot keep " + kernel.package);
  // The image comes last, since it marks the kernel as cached.
  if (!fs::exists(image)) write_file_atomically(image, contents);
}

void fetch_newest(const Apt& apt, const DebianSpec& spec, const Cache& cache, const Notify& notify) {
  const std::vector<DebianKernel> kernels = apt.kernels();
  if (kernels.empty()) throw Error("apt knows of no Debian kernel; is its archive within reach?");
  const auto offered = newest_match(kernels, spec);
  if (!offered) {
    throw InputError(fmt::format(
        "apt offers no kernel for debian:{}; `tracegate kernel list` shows what it has", spec.text()));
  }
  if (fs::exists(cached_image(cache, *offered))) return;
  notify("downloading " + offered->package);
  download_to_cache(apt, *offered, cache);
}

// The system's lists may be empty, or name files that have left the archive.
template <typename Work>
auto with_either_lists(const Cache& cache, const Work& work) {
  const Fd lock = cache.lock("apt");
  try {
    return work(Apt());
  } catch (const Error&) {
    return work(Apt(cache.apt()));
  }
}

// Changes with every `apt-get update` that finds something new.
std::string state_of_apt_lists() {
  std::error_code ignored;
  return std::to_string(fs::last_write_time("/var/lib/apt/lists", ignored).time_since_epoch().count());
}

// The image in the cache, downloaded first if apt knows of a newer match. apt is asked only when its lists
// have changed, and if it fails a cached match is used, so a warm cache works offline.
fs::path fetch_debian_kernel(const DebianSpec& spec, const Cache& cache, const Notify& notify) {
  const auto cached = [&] { return newest_match(cached_kernels(cache), spec); };
  const fs::path asked = cache.apt() / ("asked-" + spec.text());
  const bool is_series = split(spec.version, ".").size() == 2;
  const auto up_to_date = [&] {
    return cached() && (!is_series || try_read_file(asked) == state_of_apt_lists());
  };
  if (up_to_date()) return cached_image(cache, *cached());

  const Fd lock = cache.lock("apt");
  try {
    if (!up_to_date()) fetch_newest(Apt(), spec, cache, notify);
  } catch (const Error& error) {
    if (cached()) {
      notify(
          fmt::format("using the cached {}, since {}", cached()->package, split(error.what(), "\n").at(0)));
    } else {
      // The system's lists may be empty, or name files that have left the archive.
      fetch_newest(Apt(cache.apt()), spec, cache, notify);
    }
  }
  try {
    write_file_atomically(asked, state_of_apt_lists());
  } catch (const SystemError&) {
    // A full disk costs the next run only another question to apt.
  }
  return cached_image(cache, cached().value());
}

// The packages that it takes to build a module, in the output of `apt-cache depends` for a kernel's headers.
Strings parse_header_packages(std::string_view text) {
  Strings packages;
  for (const std::string& line : split(text, "\n")) {
    const Strings words = split(line);
    // Only the line with the headers' own package is not indented.
    const bool is_needed = !line.starts_with(' ') || (words.size() == 2 && words[0] == "Depends:");
    if (is_needed &&
        (words.back().starts_with("linux-headers-") || words.back().starts_with("linux-kbuild-")))
      packages.push_back(words.back());
  }
  return packages;
}

constexpr std::string_view debian_prefix = "debian:";

bool names_debian(const std::string& spec) {
  return spec.starts_with(debian_prefix);
}

std::string debian_label(const std::string& spec) {
  return "debian-" + parse_debian_spec(spec.substr(debian_prefix.size())).text();
}

FetchedKernel fetch_debian(const std::string& spec, const Cache& cache, const Notify& notify) {
  const fs::path image = cache.mark_used(
      fetch_debian_kernel(parse_debian_spec(spec.substr(debian_prefix.size())), cache, notify));
  return {image, package_beside(image)};
}

}  // namespace

const KernelSource debian_source{names_debian, debian_label, fetch_debian};

DebianSpec parse_debian_spec(std::string_view text) {
  DebianSpec spec{std::string(text)};
  for (const std::string flavour : {"rt", "cloud"}) {
    if (text.ends_with("-" + flavour))
      spec = {std::string(text.substr(0, text.size() - flavour.size() - 1)), flavour};
  }
  const Strings numbers = split(spec.version, ".-");
  const bool numeric =
      std::ranges::all_of(numbers, [](const std::string& part) { return parse_unsigned(part).has_value(); });
  if (!numeric || numbers.size() < 2 || join(numbers, ".").size() != spec.version.size()) {
    throw InputError(
        fmt::format("'debian:{}' names no kernel; write a series (debian:6.12), a flavour (debian:6.12-rt, "
                    "debian:6.12-cloud) or a release (debian:6.12.122)",
                    text));
  }
  return spec;
}

std::vector<DebianKernel> parse_apt_records(std::string_view text) {
  std::vector<DebianKernel> kernels;
  std::string package;
  for (const std::string& line : split(text, "\n")) {
    const Strings words = split(line);
    if (words.size() != 2) continue;
    if (line.starts_with("Package:")) package = words[1];
    if (line.starts_with("Version:") && exact_spec(package)) kernels.push_back({package, words[1]});
  }
  return kernels;
}

std::optional<DebianKernel> newest_match(const std::vector<DebianKernel>& kernels, const DebianSpec& spec) {
  std::optional<DebianKernel> newest;
  for (const DebianKernel& kernel : kernels) {
    if (!matches(kernel, spec)) continue;
    const int order = newest ? strverscmp(kernel.version.c_str(), newest->version.c_str()) : 1;
    // A release may come signed and unsigned. The signed package stays in the archive longer.
    if (order > 0 || (order == 0 && kernel.package < newest->package)) newest = kernel;
  }
  return newest;
}

void restore_debian_package(const fs::path& package, const Cache& cache, const Notify& notify) {
  if (fs::exists(package)) return;
  for (const DebianKernel& kernel : cached_kernels(cache)) {
    if (package_beside(cached_image(cache, kernel)) != package) continue;
    const Fd lock = cache.lock("apt");
    if (fs::exists(package)) return;
    notify(fmt::format("downloading {} for its modules", kernel.package));
    try {
      download_to_cache(Apt(), kernel, cache);
    } catch (const Error&) {
      download_to_cache(Apt(cache.apt()), kernel, cache);
    }
  }
}

bool is_debian_release(const std::string& release) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '+' || c == '-'; };
  return std::ranges::all_of(release, fits) && exact_spec(std::string(package_prefix) + release).has_value();
}

fs::path download_debian_package(const std::string& name, const fs::path& folder, const Cache& cache) {
  return with_either_lists(cache, [&](const Apt& apt) { return apt.download({name}, folder / name)[0]; });
}

std::vector<fs::path> download_debian_headers(const std::string& release, const fs::path& folder,
                                              const Cache& cache) {
  const std::string name = "linux-headers-" + release;
  return with_either_lists(cache, [&](const Apt& apt) {
    const Strings packages = parse_header_packages(apt.dependencies(name));
    if (packages.empty()) throw Error("apt does not offer " + name);
    return apt.download(packages, folder / name);
  });
}

std::vector<DebianListing> list_debian_kernels(const Cache& cache) {
  const std::vector<DebianKernel> cached = cached_kernels(cache);
  std::vector<DebianKernel> all =
      find_program("apt-cache", ".") ? Apt().kernels() : std::vector<DebianKernel>();
  append(all, cached);

  std::set<std::pair<std::string, std::string>> series;
  for (const DebianKernel& kernel : all) {
    const DebianSpec exact = exact_spec(kernel.package).value();
    series.emplace(series_of(exact), exact.flavour);
  }
  std::vector<DebianListing> listings;
  for (const auto& [version, flavour] : series) {
    const DebianKernel newest = newest_match(all, {version, flavour}).value();
    listings.push_back({{version, flavour}, newest, fs::exists(cached_image(cache, newest))});
  }
  for (const DebianKernel& kernel : cached) {
    if (std::ranges::count(listings, kernel, &DebianListing::kernel) == 0)
      listings.push_back({exact_spec(kernel.package).value(), kernel, true});
  }
  return listings;
}

}  // namespace tracegate
