#include "target/remote/carried_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

#include "sys/mailbox.h"

namespace tracegate {

bool is_machines_own(const fs::path& file, const fs::path& working) {
  if (working.has_relative_path() && is_within(file, working)) return false;
  const fs::path relative = file.lexically_normal().relative_path();
  return relative.empty() ||
         is_one_of(relative.begin()->native(),
                   {"bin", "etc", "lib", "lib32", "lib64", "opt", "sbin", "usr", "dev", "proc", "sys"});
}

void CarriedFiles::carry(const Bundle& bundle, const fs::path& working, const Send& send) {
  const auto add_folder = [&](const std::string& path) {
    if (folders_.insert(path).second) send(RelayFrame::Kind::folder, path);
  };
  for (const auto& [path, entry] : bundle.entries()) {
    if (is_within(path, mailbox::folder) || is_machines_own(path, working)) continue;
    if (S_ISDIR(entry.mode)) {
      add_folder(path);
    } else if (!files_.insert(path).second) {
      continue;
    } else if (S_ISLNK(entry.mode)) {
      const fs::path target = (fs::path(path).parent_path() / entry.contents).lexically_normal();
      send(RelayFrame::Kind::link,
           path + '\0' + (is_machines_own(target, working) ? "" : root_) + target.native());
    } else {
      send(RelayFrame::Kind::file, path + '\0' + std::to_string(entry.mode & 0777));
      const Fd file = Fd::open(entry.source, O_RDONLY);
      for (std::string part; !(part = read_some(file.get(), path)).empty();)
        send(RelayFrame::Kind::data, part);
    }
  }
  add_folder(working);
}

std::string CarriedFiles::relocated(std::string_view text) const {
  const auto is_in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '.' || c == '_' || c == '-';
  };
  const auto starts_with_file = [&](std::string_view rest) {
    for (std::size_t end = 2; end <= std::min<std::size_t>(rest.size(), PATH_MAX); ++end) {
      if ((end == rest.size() || !is_in_name(rest[end])) && files_.contains(rest.substr(0, end))) return true;
    }
    return false;
  };
  std::string changed;
  for (std::size_t at = 0; at < text.size(); changed += text[at++]) {
    if (text[at] == '/' && (at == 0 || !is_in_name(text[at - 1])) && starts_with_file(text.substr(at)))
      changed += root_;
  }
  return changed;
}

Request CarriedFiles::relocated(const Request& request) const {
  Request changed = with_texts_changed(request, [&](std::string_view text) { return relocated(text); });
  changed.folder = root_ + request.folder;
  return changed;
}

}  // namespace tracegate
