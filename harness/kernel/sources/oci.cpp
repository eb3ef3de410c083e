// oci://REGISTRY/IMAGE:TAG, an image that holds a kernel. Nothing in it is run.

#include <fmt/format.h>

#include <cctype>
#include <cstring>

#include "arch/architecture.h"
#include "kernel/download/registry.h"
#include "kernel/download/sha256.h"
#include "kernel/download/url.h"
#include "kernel/sources/entry.h"

namespace tracegate {
namespace {

constexpr std::string_view oci_prefix = "oci://";
constexpr std::string_view digest_prefix = "sha256:";

// It has a tag, a digest or both.
struct ImageReference {
  std::string repository;  // REGISTRY/IMAGE
  std::string tag;
  std::string digest;
};

bool names_oci_image(const std::string& spec) {
  return spec.starts_with(oci_prefix);
}

ImageReference parse_image_reference(const std::string& spec) {
  if (without_secrets(spec) != spec) {
    throw InputError(fmt::format("'{}' takes no login or query; `skopeo login REGISTRY` stores a login",
                                 without_secrets(spec)));
  }
  ImageReference image{spec.substr(oci_prefix.size())};
  const auto cut_off = [&](std::size_t separator) {
    if (separator == std::string::npos) return std::string();
    std::string end = image.repository.substr(separator + 1);
    image.repository.erase(separator);
    return end;
  };
  const bool is_plain = std::ranges::all_of(image.repository, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("._-/:@[]", c) != nullptr;
  });
  const bool is_pinned = contains(image.repository, "@");
  image.digest = cut_off(image.repository.find('@'));
  image.tag = cut_off(image.repository.find(':', image.repository.rfind('/')));
  const Strings parts = split(image.repository, "/");
  // skopeo would take any other first part for a user of Docker Hub.
  const bool has_registry =
      parts.size() > 1 && (parts[0].find_first_of(".:") != std::string::npos || parts[0] == "localhost");
  const bool has_digest =
      image.digest.starts_with(digest_prefix) && is_sha256(image.digest.substr(digest_prefix.size()));
  if (!is_plain || !has_registry || (is_pinned ? !has_digest : image.tag.empty())) {
    throw InputError(fmt::format(
        "'{}' names no image; write oci://REGISTRY/IMAGE:TAG or oci://REGISTRY/IMAGE@sha256:HEX", spec));
  }
  return image;
}

std::string oci_label(const std::string& spec) {
  const ImageReference image = parse_image_reference(spec);
  return split(image.repository, "/").back() + "-" +
         (image.tag.empty() ? image.digest.substr(digest_prefix.size(), 12) : image.tag);
}

FetchedKernel fetch_oci_image(const KernelSpec& spec, const Cache& cache, const Notify& notify) {
  const ImageReference image = parse_image_reference(spec.text);
  const auto entry_of = [&](const std::string& digest) {
    // One digest may stand for the images of several architectures.
    const std::string name =
        fmt::format("image-{}-{}", digest.substr(digest_prefix.size()), x86_64_architecture().debian);
    return make_entry(cache, name, [&](const fs::path& folder) {
      notify("downloading " + spec.text);
      const TempFolder work(folder);
      const auto layers =
          download_layers(image.repository, digest, x86_64_architecture().debian, work.path(), notify);
      blame_on(spec.text, folder, [&] { add_kernel_tree(layers, folder); });
    });
  };
  if (image.digest.empty()) {
    const auto fetch = [&] {
      return entry_of(digest_of_tag(image.repository, image.tag, notify)).filename().string();
    };
    return kernel_in_entry(follow_spec(spec, {fetch}, cache, notify));
  }
  return fixed_kernel(spec, entry_of(image.digest), cache);
}

std::vector<KernelListing> list_oci_images(const Architecture& /*architecture*/, const Cache& cache,
                                           const Notify& /*notify*/) {
  return recorded_kernels(oci_prefix, cache);
}

}  // namespace

const KernelSource oci_source{"oci://REGISTRY/IMAGE:TAG",
                              "An image that holds a kernel",
                              names_oci_image,
                              oci_label,
                              fetch_oci_image,
                              list_oci_images};

}  // namespace tracegate
