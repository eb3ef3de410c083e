#include "kernel/modules/module_build.h"

#include <fmt/format.h>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/hash.h"
#include "kernel/debian/downloads.h"
#include "kernel/packages/package.h"
#include "sys/process.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

bool has_headers(const fs::path& tree) {
  std::error_code ignored;
  return !tree.empty() && fs::exists(tree / "Module.symvers", ignored);
}

// Without the symbols of modules, which have a fourth column.
std::string system_map(const std::string& symbols) {
  std::string map;
  for (const std::string& line : split(symbols, "\n")) {
    if (!line.ends_with(']')) map += line + "\n";
  }
  if (map.empty()) throw Error("cannot read the kernel's symbols (CONFIG_KALLSYMS)");
  return map;
}

// Headers with DWARF get a folder of their own, since a tool may build a different module if it finds DWARF.
fs::path debian_headers(const ModuleKernel& kernel, bool debug_info, const Cache& cache,
                        const Notify& notify) {
  const std::string& release = kernel.image.release;
  const fs::path root = cache.mark_used(cache.folder() / "headers" / (release + (debug_info ? "-dbg" : "")));
  fs::path tree = root / "usr/src" / ("linux-headers-" + release);
  const Fd lock = cache.lock("headers-" + root.filename().string());
  if (fs::exists(tree / "System.map")) return tree;

  fs::remove_all(root);
  notify(fmt::format("downloading the headers of {}", release));
  const TempFolder downloads(root.parent_path());
  DebianArchive archive(kernel.image.architecture->debian, cache, notify);
  for (const fs::path& package : download_debian_headers(archive, release, downloads.path(), notify))
    unpack_package(package, root);
  // It names itself and the common makefile by the paths that they would be installed at.
  write_file_atomically(tree / "Makefile",
                        replace_all(read_file(tree / "Makefile"), "/usr/src/", (root / "usr/src/").native()));
  if (debug_info) {
    const fs::path image = "usr/lib/debug/boot/vmlinux-" + release;
    notify(fmt::format("downloading linux-image-{}-dbg, which is large", release));
    unpack_package(download_debian_debug_image(archive, release, downloads.path(), notify), root, image);
    fs::rename(root / image, tree / "vmlinux");
  }
  // Debian has the real one only in the debug package. It comes last, since it marks the folder as whole.
  write_file_atomically(tree / "System.map", system_map(kernel.symbols()));
  return tree;
}

// A tree that was rebuilt has another image.
std::string fingerprint(const ModuleRecipe& recipe, const KernelImage& image, const fs::path& headers) {
  Strings parts{shell_words(recipe.command),          recipe.script, recipe.package, image.hash, headers,
                hash_file(headers / "Module.symvers")};
  for (const std::string& program : recipe.programs) parts.push_back(hash_file(program));
  return hash_text(join(parts, "\n"));
}

// What follows a first error is mostly its consequences.
std::string first_errors(const std::string& output) {
  Strings lines = split(output, "\n");
  const auto first =
      std::ranges::find_if(lines, [](const std::string& line) { return contains(line, "error"); });
  if (first == lines.end()) return last_lines(output, 8);
  lines.erase(lines.begin(), first);
  lines.resize(std::min<std::size_t>(lines.size(), 8));
  return join(lines, "\n");
}

}  // namespace

fs::path find_kernel_headers(const ModuleKernel& kernel, bool debug_info, const Cache& cache,
                             const Notify& notify) {
  const KernelImage& image = kernel.image;
  if (has_headers(image.modules)) return image.modules;
  if (spec_of_debian_release(image.release)) return debian_headers(kernel, debug_info, cache, notify);
  const fs::path installed = fs::path("/lib/modules") / image.release / "build";
  if (is_plain_name(image.release) && has_headers(installed)) return fs::canonical(installed);
  throw Unsupported(
      "there are no headers to build the tool's module against; install the kernel's, or give its build tree "
      "after `make modules`");
}

fs::path build_module(const ModuleRecipe& recipe, const ModuleKernel& kernel, const Cache& cache,
                      const Notify& notify) {
  if (kernel.image.architecture != &native_architecture())
    throw Unsupported(
        fmt::format("{} cannot be built here for a kernel of another architecture", recipe.file));
  const fs::path headers = find_kernel_headers(kernel, recipe.debug_info, cache, notify);
  const fs::path modules = cache.folder() / "tool-modules";
  fs::path module = cache.mark_used(modules / fingerprint(recipe, kernel.image, headers) / recipe.file);
  if (fs::exists(module)) return module;
  const Fd lock = cache.lock("tool-modules");
  if (fs::exists(module)) return module;

  const std::string& release = kernel.image.release;
  notify(fmt::format("building {} for {}; later runs find it in the cache", recipe.file, release));
  const TempFolder work(modules);
  if (!recipe.package.empty()) {
    DebianArchive archive(native_architecture().debian, cache, notify);
    unpack_package(download_host_package(archive, recipe.package, work.path()), work.path());
  }
  if (!recipe.script.empty()) write_file_atomically(work.path() / "script", recipe.script);
  const fs::path kept = cache.mark_used(modules / ("kept-" + hash_text(headers.native())));
  create_folder(kept);
  const Strings variables{"KERNELDIR=" + headers.string(), "XDG_CACHE_HOME=" + kept.string(), "LC_ALL=C"};
  const Captured built =
      capture({.command = recipe.command, .folder = work.path(), .variables = variables_with(variables)}, 1h);
  if (!built.status.success()) {
    if (!recipe.mismatch.empty() && contains(built.errors, recipe.mismatch)) {
      throw Unsupported(fmt::format("{} does not compile against the headers of {}\n{}", recipe.file, release,
                                    first_errors(built.errors)));
    }
    throw Error(fmt::format("cannot build {} for {}\n{}", recipe.file, release, first_errors(built.errors)));
  }
  write_file_atomically(module, read_file(work.path() / recipe.file));
  return module;
}

}  // namespace tracegate
