#include <fmt/format.h>

#include "base/hash.h"
#include "kernel/image.h"
#include "kernel/packages/kernel_tree.h"
#include "kernel/packages/package.h"
#include "kernel/sources/entry.h"

namespace tracegate {
namespace {

bool is_path(const std::string& spec) {
  std::error_code ignored;
  return fs::exists(spec, ignored);
}

std::string file_name(const std::string& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

fs::path image_in_tree(const fs::path& tree) {
  for (const std::string& name : tree_images()) {
    if (fs::exists(tree / name)) return tree / name;
  }
  const std::string problem =
      fmt::format("{} holds neither {}; build the kernel first", tree.native(), join(tree_images(), " nor "));
  if (fs::exists(tree / ".config")) throw KernelNotBuilt(problem);
  throw InputError(problem);
}

fs::path image_in_package(const fs::path& package, const Cache& cache) {
  // The image may come from any of the family.
  const std::string name = "package-" + hash_package_family(package_family(package));
  const Fd lock = cache.lock(name);
  fs::path image = cache.mark_used(cache.kernels() / name / "vmlinuz");
  if (!fs::exists(image)) write_file_atomically(image, read_packaged_kernel(package));
  return image;
}

FetchedKernel fetch_file(const KernelSpec& spec, const Cache& cache, const Notify& /*notify*/) {
  // It may be a tree from `kernel build`.
  const fs::path path = cache.mark_used(spec.text);
  if (fs::is_directory(path)) return {image_in_tree(path), path};
  if (is_package(start_of_file(path))) return {image_in_package(path, cache), path};
  if (!is_tar_archive(path)) return {path};
  return kernel_in_entry(make_entry(cache, "package-" + hash_file(path), [&](const fs::path& folder) {
    blame_on(path, folder, [&] { add_kernel_tree({path}, folder); });
  }));
}

}  // namespace

const KernelSource file_source{"PATH", "An image, a .deb, an .rpm, a tar archive or a build tree", is_path,
                               file_name, fetch_file};

}  // namespace tracegate
