// A journal is text. Each line is one write, and its fields end with tabs:
//
//   tracegate-journal-1  BOOT_ID  TOKEN  SESSION
//   +  ENTRY  KIND  FILE  TEXT  OURS
//   -  ENTRY
//
// It is never synced: what it describes does not survive a crash of the kernel either.

#include "tracefs/undo/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/invoker.h"
#include "base/text.h"

namespace tracegate {
namespace {

constexpr const char* format_name = "tracegate-journal-1";
constexpr auto kind_names =
    std::to_array<std::string_view>({"write", "append", "clear", "unlist", "rmdir", "forget-errors",
                                     "remove-scratch", "rmmod", "remove-markers"});

std::string boot_id() {
  return std::string(trim(try_read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

std::string to_line(const Strings& fields) {
  std::string line;
  for (const std::string& field : fields) {
    for (const char c : field) {
      line += c == '%' || c == '\t' || c == '\n' ? fmt::format("%{:02x}", int{c}) : std::string(1, c);
    }
    line += '\t';
  }
  return line + "\n";
}

Strings from_line(std::string_view line) {
  Strings fields(1);
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\t') {
      fields.emplace_back();
    } else if (line[at] == '%') {
      fields.back() += static_cast<char>(parse_unsigned(line.substr(at + 1, 2), 16).value_or('?'));
      at += 2;
    } else {
      fields.back() += line[at];
    }
  }
  fields.pop_back();
  return fields;
}

// A line that lacks a field was cut short, so its change was never made.
void take_line(const Strings& fields, std::map<std::uint64_t, UndoStep>& pending) {
  const auto entry = fields.size() > 1 ? parse_unsigned(fields[1]) : std::nullopt;
  if (!entry) return;
  if (fields[0] == "-" && fields.size() == 2) pending.erase(*entry);
  if (fields[0] != "+" || fields.size() != 6) return;
  const auto* const kind = std::ranges::find(kind_names, fields[2]);
  if (kind == kind_names.end()) return;
  pending[*entry] = {static_cast<UndoStep::Kind>(kind - kind_names.begin()), fields[3], fields[4], fields[5]};
}

// Why another user might have written it; empty if none could have.
std::string distrust_of(const fs::path& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return "";
  if (S_ISLNK(info.st_mode)) return "it is a symbolic link";
  if (info.st_uid != geteuid()) return "it belongs to the user " + user_name(info.st_uid);
  return (info.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "other users can write to it" : "";
}

bool is_unlinked(const Fd& file) {
  struct stat info {};
  return fstat(file.get(), &info) == 0 && info.st_nlink == 0;
}

}  // namespace

Journal Journal::create(const fs::path& folder, const RunMarks& marks) {
  const fs::path path = folder / (marks.token + ".journal");
  // Until it is locked, another run may take it for a dead one's and remove it.
  for (;;) {
    Journal journal(path, Fd::open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND, 0600));
    checked(flock(journal.file_.get(), LOCK_EX), "cannot lock " + path.string());
    if (is_unlinked(journal.file_)) continue;
    journal.append(to_line({format_name, boot_id(), marks.token, marks.session}));
    return journal;
  }
}

std::optional<Journal> Journal::adopt(const fs::path& file) {
  for (const fs::path& path : {file.parent_path(), file}) {
    if (const std::string doubt = distrust_of(path); !doubt.empty()) {
      throw Error(fmt::format("{} is not trusted, since {}", path.native(), doubt));
    }
  }
  Fd fd(open(file.c_str(), O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
  if (!fd && errno != ENOENT) throw SystemError("cannot open " + file.string());
  if (!fd || flock(fd.get(), LOCK_EX | LOCK_NB) != 0 || is_unlinked(fd)) return std::nullopt;
  return Journal(file, std::move(fd));
}

void Journal::append(const std::string& line) const {
  write_all(file_.get(), line, path_.native());
}

std::uint64_t Journal::record(const UndoStep& step) {
  const std::string kind(kind_names.at(static_cast<std::size_t>(step.kind)));
  append(to_line({"+", std::to_string(++entries_), kind, step.file, step.text, step.ours}));
  return entries_;
}

// It starts a line of its own, even after one that was cut short.
void Journal::settle(std::uint64_t entry) const {
  append("\n" + to_line({"-", std::to_string(entry)}));
}

Journal::Contents Journal::read() const {
  checked(lseek(file_.get(), 0, SEEK_SET), "cannot read " + path_.string());
  const Strings lines = split(read_all(file_.get(), path_.native()), "\n");
  const Strings header = lines.empty() ? Strings() : from_line(lines[0]);
  if (!header.empty() && header[0] != format_name) {
    throw Error(path_.string() + " is not a journal that this version of tracegate can read");
  }
  if (header.size() != 4) return {};
  Contents contents{header[1] == boot_id(), {header[2], header[3]}};
  for (const std::string& line : lines) take_line(from_line(line), contents.pending);
  return contents;
}

void Journal::remove() const {
  checked(unlink(path_.c_str()), "cannot remove " + path_.string());
}

// Not by TMPDIR or XDG_RUNTIME_DIR: the next run must find them, whatever its environment.
std::vector<fs::path> journal_folders() {
  const fs::path anyones = fmt::format("/tmp/tracegate-{}", geteuid());
  if (geteuid() != 0) return {anyones};
  return {"/run/tracegate", anyones};
}

fs::path make_journal_folder() {
  Strings problems;
  for (const fs::path& folder : journal_folders()) {
    const bool is_there = mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST;
    const std::string problem =
        is_there && access(folder.c_str(), W_OK) == 0 ? distrust_of(folder) : errno_text(errno);
    if (problem.empty()) return folder;
    problems.push_back(fmt::format("{}: {}", folder.native(), problem));
  }
  throw Error("there is no place for the journal of changes; " + join(problems, "; "));
}

}  // namespace tracegate
