// https://HOST/FILE#sha256=HEX. The checksum says what the file is, so the server is asked only once.

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>

#include "kernel/download/downloader.h"
#include "kernel/download/sha256.h"
#include "kernel/download/url.h"
#include "kernel/image.h"
#include "kernel/packages/kernel_tree.h"
#include "kernel/packages/package.h"
#include "kernel/sources/entry.h"

namespace tracegate {
namespace {

bool names_web_file(const std::string& spec) {
  return spec.starts_with("https://") || spec.starts_with("http://");
}

Download parse_web_spec(const std::string& spec) {
  constexpr std::string_view mark = "#sha256=";
  const std::size_t at = spec.rfind(mark);
  if (at == std::string::npos || !is_sha256(spec.substr(at + mark.size()))) {
    throw InputError(
        fmt::format("'{}' needs a checksum: end it with #sha256= and the 64 digits that sha256sum prints",
                    without_secrets(spec)));
  }
  if (file_in_url(spec).empty()) throw InputError(fmt::format("'{}' names no file", without_secrets(spec)));
  return {spec.substr(0, at), to_lower(spec.substr(at + mark.size()))};
}

std::string web_label(const std::string& spec) {
  const std::string escaped = file_in_url(parse_web_spec(spec).url);
  const std::unique_ptr<char, decltype(&curl_free)> name(
      curl_easy_unescape(nullptr, escaped.c_str(), 0, nullptr), curl_free);
  return name.get();
}

// Lays the entry out by what the file turns out to be.
void arrange_download(const fs::path& file, const fs::path& folder) {
  const std::string start = start_of_file(file);
  if (is_package(start)) {
    fs::rename(file, folder / (start.starts_with("!<arch>") ? "package.deb" : "package.rpm"));
    add_packaged_image(folder);
  } else if (is_tar_archive(file)) {
    add_kernel_tree({file}, folder);
    fs::remove(file);
  } else {
    inspect_image(file);
    fs::rename(file, kernel_in_entry(folder).image);
  }
}

FetchedKernel fetch_web_file(const KernelSpec& spec, const Cache& cache, const Notify& notify) {
  const Download download = parse_web_spec(spec.text_with_secrets);
  const fs::path entry = make_entry(cache, "download-" + download.sha256, [&](const fs::path& folder) {
    notify("downloading " + without_secrets(download.url));
    Downloader(notify).save(download, folder / "download");
    blame_on(without_secrets(download.url), folder, [&] { arrange_download(folder / "download", folder); });
  });
  return fixed_kernel(spec, entry, cache);
}

std::vector<KernelListing> list_web_files(const Architecture& /*architecture*/, const Cache& cache,
                                          const Notify& /*notify*/) {
  return recorded_kernels("http", cache);
}

}  // namespace

const KernelSource web_source{"https://HOST/FILE#sha256=HEX",
                              "A file that a path could name",
                              names_web_file,
                              web_label,
                              fetch_web_file,
                              list_web_files};

}  // namespace tracegate
