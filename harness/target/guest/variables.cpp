#include "target/guest/variables.h"

#include "base/programs.h"

namespace tracegate {
namespace {

// Those of a search path that exist, each once, and without links: a guest may lack these.
std::vector<fs::path> real_folders(const std::string& search_path, const fs::path& base) {
  std::vector<fs::path> folders;
  for (const std::string& place : split(search_path, ":")) {
    std::error_code missing;
    const fs::path real = fs::canonical(base / place, missing);
    if (!missing && std::ranges::count(folders, real) == 0) folders.push_back(real);
  }
  return folders;
}

Strings names_in(const fs::path& folder, const Bundle& files) {
  Strings names;
  for (const auto& [path, entry] : files.entries()) {
    if (fs::path(path).parent_path() == folder) names.push_back(fs::path(path).filename());
  }
  return names;
}

std::string program_path(const Bundle& files, const fs::path& base) {
  const std::string usual = "/usr/bin:/bin:/usr/sbin:/sbin";
  const std::vector<fs::path> usual_folders = real_folders(usual, "/");
  const auto is_among_usual = [&](const std::string& name) {
    return std::ranges::any_of(usual_folders,
                               [&](const fs::path& one) { return files.entries().contains(one / name); });
  };
  Strings before;
  Strings after;
  for (const fs::path& folder : real_folders(environment_variable("PATH"), base)) {
    if (std::ranges::count(usual_folders, folder) > 0) continue;
    Strings programs = names_in(folder, files);
    std::erase_if(programs, [&](const std::string& name) {
      const std::optional<fs::path> found = find_program(name, base);
      return !found || !fs::equivalent(found->parent_path(), folder);
    });
    // Only one that overrides a usual program has to be searched for every other too.
    if (!programs.empty()) (std::ranges::any_of(programs, is_among_usual) ? before : after).push_back(folder);
  }
  before.push_back(usual);
  append(before, after);
  return join(before, ":");
}

std::string library_path(const Bundle& files, const fs::path& base) {
  Strings kept;
  for (const fs::path& folder : real_folders(environment_variable("LD_LIBRARY_PATH"), base)) {
    const bool is_searched_anyway = is_one_of(folder.native(), {"/usr/lib", "/usr/lib64"}) ||
                                    matches_glob(folder, "/usr/lib/*-linux-gnu");
    const auto is_library = [](const std::string& name) { return contains(name, ".so"); };
    if (!is_searched_anyway && std::ranges::any_of(names_in(folder, files), is_library))
      kept.push_back(folder);
  }
  return join(kept, ":");
}

}  // namespace

Strings guest_variables(const Bundle& files, const fs::path& folder) {
  Strings variables{"PATH=" + program_path(files, folder), "HOME=/tmp"};
  if (const std::string libraries = library_path(files, folder); !libraries.empty())
    variables.push_back("LD_LIBRARY_PATH=" + libraries);
  return variables;
}

}  // namespace tracegate
