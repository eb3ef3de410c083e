#include "target/bundle.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <deque>

#include "base/error.h"
#include "base/programs.h"
#include "sys/carried.h"
#include "sys/elf_file.h"
#include "sys/machine.h"
#include "sys/mailbox.h"
#include "target/loader.h"
#include "target/python.h"
#include "target/userland.h"

namespace tracegate {
namespace {

bool is_shell(const fs::path& program) {
  return is_one_of(program.filename().string(), {"sh", "bash", "dash", "ash", "ksh", "zsh"});
}

// The guest has its own.
bool is_kernel_folder(const std::string& path) {
  const auto under = [&](const std::string& folder) {
    return path == folder || path.starts_with(folder + "/");
  };
  return under("/proc") || under("/sys") || (under("/dev") && path != "/dev" && !under("/dev/shm"));
}

}  // namespace

bool Bundle::is_foreign() const {
  return userland_ && userland_->is_foreign();
}

std::optional<fs::path> Bundle::find_program(const std::string& name, const fs::path& folder,
                                             const std::string& package) const {
  return userland_ ? userland_->find_program(name, folder, package) : tracegate::find_program(name, folder);
}

bool Bundle::require_program(const std::string& name, const fs::path& folder, const std::string& package) {
  const std::optional<fs::path> program = find_program(name, folder, package);
  if (!is_foreign() || package.empty() ||
      (program && (contains(name, "/") || userland_->obstacle_to(*program).empty())))
    return program.has_value();
  lack_ =
      fmt::format("Debian has no {} for {} in a package {}", name, userland_->architecture().name, package);
  return false;
}

fs::path Bundle::source_of(const fs::path& path) const {
  return userland_ ? userland_->source_of(path) : path;
}

// Follows links as the kernel would, records every step, and returns where it ends.
fs::path Bundle::add_path(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  std::deque<fs::path> parts(whole.begin(), whole.end());
  fs::path reached;
  for (int links = 0; !parts.empty();) {
    const fs::path part = parts.front();
    parts.pop_front();
    if (part.empty() || part == ".") continue;
    fs::path next = part == ".." ? reached.parent_path() : reached / part;
    if (is_kernel_folder(next)) return next;
    struct stat info {};
    const fs::path source = source_of(next);
    if (lstat(source.c_str(), &info) != 0 || links > 40) {
      throw InputError(
          fmt::format("cannot carry {}: {}", path.native(), errno_text(links > 40 ? ELOOP : errno)));
    }
    if (S_ISLNK(info.st_mode)) {
      const fs::path target = fs::read_symlink(source);
      entries_[next] = {info.st_mode, {}, target};
      parts.insert(parts.begin(), target.begin(), target.end());
      ++links;
      continue;
    }
    if (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))
      entries_.try_emplace(next, Entry{info.st_mode, source});
    reached = next;
  }
  return reached;
}

void Bundle::carry(const fs::path& path) {
  const fs::path real = add_path(userland_ ? userland_->counterpart(path) : path);
  if (!entries_.contains(real)) {
    throw InputError(
        fmt::format("cannot carry {}: only ordinary files and folders go into a guest", path.native()));
  }
  if (!carried_.insert(real).second) return;
  const fs::path source = source_of(real);
  if (access(source.c_str(), R_OK) != 0) {
    throw InputError(fmt::format("cannot carry {}: {}", path.native(), errno_text(errno)));
  }
  if (is_foreign()) {
    add_foreign_extras(real);
  } else if (const std::optional<PythonInstallation> python = find_python(path)) {
    carry(python->executable);
    for (const fs::path& file : python->files) carry(file);
    if (!fs::equivalent(real, python->executable)) {
      // A version manager's wrapper would need the whole manager, and cost more than many a script.
      entries_[real] = {S_IFLNK | 0777, {}, python->executable};
      return;
    }
  }
  entries_[real].contents = trusted_bytecode_header(source);
  if (!fs::is_directory(source)) return add_dependencies(real);
  for (const fs::path& inside : list_folder(source)) {
    const fs::file_status own = fs::symlink_status(inside);
    std::error_code dangling;
    if (fs::is_directory(own) ||
        (fs::is_regular_file(inside, dangling) && !is_kernel_folder(fs::canonical(inside)))) {
      carry(inside);
    } else if (fs::is_symlink(own)) {
      // A link to a folder is not followed: a kernel's build tree has one to its whole source.
      entries_[real / inside.filename()] = {S_IFLNK | 0777, {}, fs::read_symlink(inside)};
    }
  }
}

// What this machine's files tell of a file's needs does not hold for its counterpart.
void Bundle::add_foreign_extras(const fs::path& file) {
  const fs::path headers = "/usr/include";
  if (is_within(file, headers)) {
    userland_->install("libc6-dev");
    for (const std::string& folder : Strings{userland_->architecture().triplet, "asm-generic"})
      carry(headers / folder);
  } else if (file.parent_path() == "/usr/bin" && is_named_like_python(file.filename())) {
    userland_->install("python3");
    carry("/usr/lib" / file.filename());
  }
}

void Bundle::add_dependencies(const fs::path& path) {
  const fs::path file = source_of(path);
  const std::string start = read_some(Fd::open(file, O_RDONLY).get(), file.native());
  if (start.starts_with("\177ELF")) {
    const auto elf = ElfFile::open(file);
    const Architecture& architecture = userland_ ? userland_->architecture() : native_architecture();
    if (elf && elf->architecture() == &architecture && !elf->needed().empty())
      add_libraries(path, elf->interpreter());
  } else if (start.starts_with("#!")) {
    bool runs_in_shell = false;
    for (const std::string& word : split(start.substr(2, start.find('\n') - 2))) {
      if (const auto program = word.starts_with('-') ? std::nullopt : find_program(word, path.parent_path()))
        carry(*program);
      runs_in_shell = runs_in_shell || is_shell(word);
    }
    if (runs_in_shell) add_programs_named_in(read_file(file), path.parent_path());
  }
}

void Bundle::add_libraries(const fs::path& file, const std::string& loader) {
  for (const fs::path& library : userland_ ? userland_->libraries_of(file) : libraries_of(file))
    add_path(library);
  if (!loader.empty() && fs::exists(fs::symlink_status(source_of(loader)))) add_path(loader);
  if (!is_foreign() && fs::exists("/etc/ld.so.cache")) add_path("/etc/ld.so.cache");
}

// Any word may be a command. Carrying a program too many costs only a moment, unless it has to be fetched.
void Bundle::add_programs_named_in(std::string_view script, const fs::path& folder) {
  Strings lines = split(script, "\n");
  if (is_foreign()) std::erase_if(lines, [](const std::string& line) { return trim(line).starts_with('#'); });
  const Strings all = split(join(lines, "\n"), " \t\r\n;&|()<>`'\"={}$");
  std::string refusal;
  bool has_choice = false;
  for (const std::string& word : std::set<std::string>(all.begin(), all.end())) {
    const auto here = tracegate::find_program(word, folder);
    if (!here || access(here->c_str(), R_OK) != 0 || is_kernel_folder(fs::canonical(*here))) continue;
    const fs::path program = find_program(word, folder).value();
    carry(program);
    if (!userland_ || !contains(word, "/") || source_of(program) != program) continue;
    const std::string obstacle = userland_->obstacle_to(program);
    has_choice |= obstacle.empty();
    if (refusal.empty()) refusal = obstacle;
  }
  // One that names several builds may pick the right one.
  if (!refusal.empty() && !has_choice) throw InputError(refusal);
}

void Bundle::carry_command(const Strings& command, const fs::path& folder) {
  const auto program = find_program(command.at(0), folder);
  if (!program) throw InputError(fmt::format("there is no program '{}'", command[0]));
  if (const std::string obstacle = userland_ ? userland_->obstacle_to(*program) : ""; !obstacle.empty())
    throw InputError(obstacle);
  if (is_foreign()) carry(find_program("/bin/sh", "/").value());
  // By the path as it was given, so that `..` leads to the same place in the guest.
  carry(contains(command[0], "/") ? folder / command[0] : *program);
  // Programs such as env, timeout and strace run the command that follows.
  bool in_shell = is_shell(*program);
  bool in_python = is_named_like_python(program->filename());
  for (const std::string& word : std::span(command).subspan(1)) {
    std::error_code too_long;
    if (in_python && word.ends_with(".py") && fs::is_regular_file(folder / word, too_long)) {
      carry(folder / word);
    }
    in_python = in_python || is_named_like_python(fs::path(word).filename());
    if (!in_shell && !tracegate::find_program(word, folder)) continue;
    add_programs_named_in(word, folder);
    if (in_shell && fs::is_regular_file(folder / word, too_long) &&
        !is_kernel_folder(fs::canonical(folder / word))) {
      carry(folder / word);
      add_programs_named_in(read_file(folder / word), folder);
    }
    in_shell = in_shell || is_shell(word);
  }
}

void Bundle::add_program_as(const fs::path& program, const std::string& guest_path) {
  const fs::path ordinary = ordinary_form(program);
  entries_[guest_path] = {S_IFREG | 0755, ordinary};
  const bool has_own_libraries =
      ordinary != program || (is_foreign() && fs::exists(program.parent_path() / carried_folder) &&
                              !ElfFile::open(program).value().interpreter().empty());
  if (!has_own_libraries) return add_dependencies(program);
  // Libraries that come with the program go beside it, so the guest is the same wherever tracegate lies, and
  // the usual places stay free for the host's libraries.
  const fs::path folder = fs::path(guest_path).parent_path() / carried_folder;
  const fs::path loader = ElfFile::open(ordinary).value().interpreter();
  entries_[guest_path].contents = with_loader(read_file(ordinary), folder / loader.filename());
  entries_[folder] = {S_IFDIR | 0755};
  for (const fs::path& library : libraries_of(program))
    entries_[folder / library.filename()] = {S_IFREG | 0755, fs::canonical(library)};
}

void Bundle::add_helper(const std::string& name) {
  add_program_as(helper_program(name, userland_ ? userland_->architecture() : native_architecture()),
                 fs::path(mailbox::folder) / name);
}

void Bundle::add_text(const std::string& guest_path, std::string contents) {
  entries_[guest_path] = {S_IFREG | 0644, {}, std::move(contents)};
}

// Without a time zone, libc tries to open that file at each call, so a tool that prints the time of each open
// keeps itself busy for ever.
void Bundle::add_settings() {
  using namespace std::string_literals;
  const std::string utc =
      "TZif"s + std::string(32, '\0') + "\0\0\0\1\0\0\0\4"s + std::string(6, '\0') + "UTC\0"s;
  entries_.try_emplace("/etc", Entry{S_IFDIR | 0755});
  for (const auto& [file, contents] :
       {std::pair{"/etc/localtime", utc}, {"/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"}})
    entries_.try_emplace(file, Entry{S_IFREG | 0644, {}, contents});
}

Bundle agent_bundle(std::shared_ptr<Userland> userland) {
  const bool is_foreign = userland && userland->is_foreign();
  Bundle bundle(std::move(userland));
  bundle.add_helper(fs::path(mailbox::agent_file).filename());
  bundle.add_helper("tracegate-workload");
  // system() and popen() run it, and some programs crash if they cannot. A foreign one has to be fetched, so
  // it comes only with a command.
  if (!is_foreign) bundle.carry("/bin/sh");
  return bundle;
}

void PayloadStream::start_next_entry() {
  const auto& [path, entry] = *next_++;
  if (S_ISREG(entry.mode) && !entry.source.empty()) {
    file_ = Fd::open(entry.source, O_RDONLY);
    // An entry that has `contents` too has them in place of its first bytes.
    const std::uint64_t size = fs::file_size(entry.source);
    file_left_ = size - std::min<std::uint64_t>(size, entry.contents.size());
    lseek(file_.get(), static_cast<off_t>(entry.contents.size()), SEEK_SET);
  }
  const mailbox::Entry header{entry.mode, static_cast<std::uint32_t>(path.size()),
                              entry.contents.size() + file_left_};
  pending_ = std::string(reinterpret_cast<const char*>(&header), sizeof header) + path + entry.contents;
}

std::size_t PayloadStream::fill(std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const std::span<char> room = buffer.subspan(filled);
    if (!pending_.empty()) {
      const std::size_t size = pending_.copy(room.data(), room.size());
      pending_.erase(0, size);
      filled += size;
    } else if (file_left_ > 0) {
      const ssize_t size = read(file_.get(), room.data(), std::min<std::uint64_t>(room.size(), file_left_));
      if (size <= 0) throw Error(std::prev(next_)->first + " changed while it was carried into the guest");
      file_left_ -= size;
      filled += size;
    } else if (next_ != end_) {
      start_next_entry();
    } else {
      break;
    }
  }
  return filled;
}

}  // namespace tracegate
