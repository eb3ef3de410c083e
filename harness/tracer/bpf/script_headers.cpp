#include "tracer/bpf/script_headers.h"

#include <set>

#include "arch/architecture.h"

namespace tracegate {

Strings included_names(std::string_view script, bool has_btf) {
  struct Condition {
    bool is_about_btf = false;
    bool is_skipped = false;
  };
  std::vector<Condition> open;
  Strings names;
  for (const std::string& line : split(script, "\n")) {
    if (!trim(line).starts_with('#')) continue;
    const Strings words = split(line, "# \t\r<>\"");
    if (words.empty()) continue;
    if (words[0].starts_with("if")) {
      const bool is_about_btf = words.size() == 2 && words[1] == "BPFTRACE_HAVE_BTF";
      open.push_back({is_about_btf, is_about_btf && has_btf == (words[0] == "ifndef")});
    } else if (words[0] == "else" && !open.empty()) {
      open.back().is_skipped = open.back().is_about_btf && !open.back().is_skipped;
    } else if (words[0] == "endif" && !open.empty()) {
      open.pop_back();
    } else if (words[0].starts_with("include") && words.size() > 1 &&
               std::ranges::none_of(open, &Condition::is_skipped)) {
      names.push_back(words[1]);
    }
  }
  return names;
}

std::vector<fs::path> system_header_folders(const fs::path& folder) {
  return {folder, "/usr/local/include", fs::path("/usr/include") / native_architecture().triplet,
          "/usr/include"};
}

Strings header_files(Strings names, const std::vector<fs::path>& folders) {
  std::set<std::string> sought;
  std::set<std::string> files;
  while (!names.empty()) {
    const std::string name = std::move(names.back());
    names.pop_back();
    if (!sought.insert(name).second) continue;
    for (const fs::path& folder : folders) {
      const fs::path file = (folder / name).lexically_normal();
      std::error_code missing;
      if (!fs::is_regular_file(file, missing) || !files.insert(file).second) continue;
      for (const std::string& included : included_names(read_file(file))) {
        names.push_back(included);
        names.push_back(file.parent_path() / included);
      }
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace tracegate
