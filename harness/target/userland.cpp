#include "target/userland.h"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "base/programs.h"
#include "sys/elf_file.h"
#include "sys/process.h"
#include "target/loader.h"
#include "target/python.h"

namespace tracegate {
namespace {

bool is_the_systems(const fs::path& path) {
  const auto is_in = [&](const char* folder) { return is_within(path, folder); };
  return std::ranges::any_of(std::array{"/usr", "/bin", "/sbin", "/lib", "/etc"}, is_in) &&
         std::ranges::none_of(std::array{"/usr/local", "/usr/src"}, is_in);
}

// Null unless it is an ELF file of one that we know.
const Architecture* architecture_of_file(const fs::path& file) {
  std::error_code missing;
  if (!fs::is_regular_file(file, missing) || access(file.c_str(), R_OK) != 0) return nullptr;
  const std::optional<ElfFile> elf = ElfFile::open(file);
  return elf ? elf->architecture() : nullptr;
}

// The package that has installed it on this machine, or "". One may list a file of /usr/lib under /lib.
std::string owner_of(const fs::path& file) {
  if (!fs::exists(file) || !find_program("dpkg-query", ".")) return "";
  const std::string real = fs::canonical(file);
  const std::string unmerged = real.starts_with("/usr/") ? real.substr(4) : real;
  const Captured owners =
      capture({.command = {"dpkg-query", "--search", real, unmerged}}, std::chrono::minutes(1));
  for (const std::string& line : split(owners.output, "\n")) {
    if (const std::string name = line.substr(0, line.find_first_of(":,")); !contains(name, " ")) return name;
  }
  return "";
}

}  // namespace

Userland::Userland(const Architecture& architecture, const Cache& cache, const Notify& notify)
    : architecture_(architecture) {
  if (&architecture != &native_architecture()) root_.emplace(architecture, cache, notify);
}

bool Userland::has(const fs::path& path) const {
  std::error_code missing;
  return root_ && is_the_systems(path) &&
         fs::exists(fs::symlink_status(root() / path.relative_path(), missing));
}

fs::path Userland::source_of(const fs::path& path) const {
  return has(path) ? root() / path.relative_path() : path;
}

void Userland::install(const std::string& package) {
  if (root_) root_->install(package);
}

fs::path Userland::with_own_triplet(const fs::path& file) const {
  return replace_all(file.native(), native_architecture().triplet, architecture_.triplet);
}

// A link that no package has, as from awk to mawk, is followed as it is on this machine.
bool Userland::provide(const fs::path& file, const Strings& likely_packages) {
  const auto is_there = [&] {
    std::error_code missing;
    return has(with_own_triplet(file)) || has(with_own_triplet(fs::canonical(file, missing)));
  };
  if (is_there()) return true;
  const std::string owner = owner_of(file);
  for (const std::string& package : owner.empty() ? likely_packages : Strings{owner}) {
    if (root_.value().install(package) && is_there()) return true;
  }
  return false;
}

fs::path Userland::counterpart(const fs::path& file) {
  const fs::path whole = fs::absolute(file).lexically_normal();
  if (root_ && is_within(whole, root())) return "/" / whole.lexically_relative(root());
  if (!root_ || !is_the_systems(whole)) return file;
  // Data, scripts and programs of the guest's own architecture will do as they are.
  const bool is_ours_alone = architecture_of_file(whole) == &native_architecture() || !fs::exists(whole) ||
                             with_own_triplet(whole) != whole;
  return is_ours_alone && provide(whole, {"libc6", whole.filename()}) ? with_own_triplet(whole) : file;
}

std::optional<fs::path> Userland::find_program(const std::string& name, const fs::path& folder,
                                               const std::string& package) {
  std::optional<fs::path> here = tracegate::find_program(name, folder);
  if (!root_) return here;
  const bool is_path = contains(name, "/");
  if (is_path ? !is_the_systems((folder / name).lexically_normal())
              : here && !is_the_systems(*here) && obstacle_to(*here).empty() && !is_named_like_python(name))
    return here;
  if (!package.empty()) install(package);
  const std::vector<fs::path> places = is_path
                                           ? std::vector{(folder / name).lexically_normal()}
                                           : std::vector<fs::path>{"/usr/bin/" + name, "/usr/sbin/" + name};
  for (const fs::path& place : places) {
    if (has(place)) return place;
  }
  for (const fs::path& place : places) {
    if (provide(place,
                {name == "sh" || name == "/bin/sh" ? "dash" : place.filename(), "coreutils", "util-linux"}))
      return place;
  }
  return here;
}

std::string Userland::obstacle_to(const fs::path& program) const {
  std::error_code missing;
  const Architecture* const own =
      architecture_of_file(source_of(has(program) ? program : fs::canonical(program, missing)));
  if (own == nullptr || own == &architecture_) return "";
  return fmt::format(
      "{} is a program for {}, and cannot run on a kernel for {}; build it for that, as with {}-gcc",
      program.native(), own->name, architecture_.name, architecture_.triplet);
}

std::optional<fs::path> Userland::find_library(const std::string& name, const Strings& folders) {
  for (const fs::path folder : folders) {
    if (architecture_of_file(source_of(folder / name)) == &architecture_) return folder / name;
  }
  const fs::path ours = fs::path("/usr/lib") / native_architecture().triplet / name;
  return provide(ours, {"libc6", "libstdc++6"}) ? std::optional(with_own_triplet(ours)) : std::nullopt;
}

// No loader of a foreign guest runs here, so its search is made by hand. A library that is missing is left
// for that loader to name.
std::vector<fs::path> Userland::libraries_of(const fs::path& file) {
  if (!root_) return tracegate::libraries_of(file);
  std::vector<fs::path> found{file};
  std::set<std::string> sought;
  Strings folders;
  for (std::size_t next = 0; next < found.size(); ++next) {
    const std::optional<ElfFile> elf = ElfFile::open(source_of(found[next]));
    if (!elf) continue;
    const std::string origin = found[next].parent_path();
    for (const std::string& folder : elf->run_path())
      add_once(folders, replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin));
    Strings searched = folders;
    append(searched, split(environment_variable("LD_LIBRARY_PATH"), ":"));
    append(searched, {"/usr/lib/" + architecture_.triplet, "/usr/lib"});
    for (const std::string& name : elf->needed()) {
      if (const auto library = sought.insert(name).second ? find_library(name, searched) : std::nullopt)
        found.push_back(*library);
    }
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace tracegate
