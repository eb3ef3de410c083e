#include "target/remote/connection.h"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/programs.h"
#include "sys/carried.h"
#include "sys/elf_file.h"
#include "sys/machine.h"
#include "target/loader.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Time enough to type a passphrase.
constexpr auto login_limit = 5min;
constexpr auto longest_silence = 12 * heartbeat;
constexpr std::string_view greeting = "tracegate-ready:";

// It has to pass through any login shell, so it is one line, with no single quote, backslash or `!`. Each
// file is acknowledged before the next is sent, since `head` may read ahead.
std::string bootstrap_script() {
  std::string script = R"sh(
for base in "${TMPDIR:-/tmp}" /var/tmp "$HOME"; do
  d=$(mktemp -d "$base/tracegate-ssh.XXXXXX") && touch "$d/x" && chmod 700 "$d/x" && [ -x "$d/x" ] && break;
  rm -rf "$d"; d=;
done;
[ "$d" ] || { echo "there is no folder in which programs can be stored and run" >&2; exit 1; };
leave() { rm -rf "$d"; }; trap leave EXIT; trap exit HUP INT TERM PIPE;
mkdir "$d/carried" || exit;
echo; echo "tracegate-ready:$(uname -sm)"; getconf GNU_LIBC_VERSION 2>/dev/null || echo; (cd "$d" && pwd -P);
while read -r size name || exit; [ "$name" ]; do
  head -c "$size" >"$d/$name" && chmod 700 "$d/$name" && echo stored || exit;
done;
"$d/tracegate-relay")sh";
  std::ranges::replace(script, '\n', ' ');
  return script;
}

Strings ssh_command(const std::string& destination) {
  Strings command = split(environment_variable("TRACEGATE_SSH"));
  if (command.empty()) command = {"ssh"};
  if (!find_program(command[0], "."))
    throw Error(fmt::format("there is no program '{}'; Debian's package is openssh-client", command[0]));
  append(command, {"-T", "--", destination, "sh -c '" + bootstrap_script() + "'"});
  return command;
}

bool can_run_our_programs(std::string_view libc) {
  const Strings words = split(libc);
  return words.size() == 2 && words[0] == "glibc" &&
         strverscmp(words[1].c_str(), gnu_get_libc_version()) >= 0;
}

bool is_of_libc(const std::string& name) {
  const std::string stem = name.substr(0, name.find('.'));
  return stem.starts_with("ld-linux") || is_one_of(stem, {"libc", "libm", "libdl", "libpthread", "librt"});
}

// tracegate's helper programs and their libraries, by their paths under `folder` on a machine whose C library
// is `libc`, as in "glibc 2.36". Ours goes along unless that one can stand in for it.
std::map<std::string, std::string> remote_programs(const fs::path& folder, const Architecture& architecture,
                                                   std::string_view libc) {
  const bool brings_libc = &architecture != &native_architecture() || !can_run_our_programs(libc);
  std::map<std::string, std::string> files;
  for (const char* const name :
       {"tracegate-relay", "tracegate-agent", "tracegate-workload", "tracegate-stimulus", "tracegate-bare",
        "tracegate-exit", "tracegate-speed-up.so"}) {
    const fs::path program = helper_program(name, architecture);
    files[name] = read_file(ordinary_form(program));
    const fs::path loader = ElfFile::open(ordinary_form(program)).value().interpreter();
    if (loader.empty()) continue;
    if (brings_libc) files[name] = with_loader(files[name], folder / carried_folder / loader.filename());
    for (const fs::path& library : libraries_of(program)) {
      const fs::path file = carried_folder / library.filename();
      if ((brings_libc || !is_of_libc(library.filename())) && !files.contains(file))
        files[file] = read_file(library);
    }
  }
  return files;
}

}  // namespace

SshConnection::SshConnection(std::string destination)
    : destination_(std::move(destination)), link_(make_socket_pair(SOCK_STREAM)), errors_(make_pipe()) {
  const timeval patience{.tv_sec = longest_silence.count()};
  setsockopt(link_.ours.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  // In our group, where it can ask for a passphrase.
  ssh_.emplace(Launch{.command = ssh_command(destination_),
                      .fds = {link_.theirs.get(), link_.theirs.get(), errors_.theirs.get()},
                      .own_group = false,
                      .stop_signal = 0});
  link_.theirs.close();
  errors_.theirs.close();
  start_relay();
}

SshConnection::~SshConnection() {
  shutdown(link_.ours.get(), SHUT_WR);
  const timeval patience{.tv_sec = longest_silence.count()};
  setsockopt(link_.ours.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  // Not by wait_readable(), which gives up at once after Ctrl-C.
  std::array<char, 4096> unwanted{};
  for (const Deadline deadline(2 * longest_silence);
       !ssh_->ended() && !deadline.passed() &&
       recv(link_.ours.get(), unwanted.data(), unwanted.size(), 0) > 0;) {
  }
}

void SshConnection::start_relay() {
  const Deadline deadline(login_limit);
  // A login may print anything first.
  std::string line;
  while (!line.starts_with(greeting)) line = read_line(deadline);
  const std::string system = line.substr(greeting.size());
  const Architecture* const architecture =
      system.starts_with("Linux ") ? find_architecture(split(system).back()) : nullptr;
  if (architecture == nullptr)
    throw Error(fmt::format("{} runs {}, and tracegate needs Linux on {}", destination_, system,
                            architecture_names()));
  const std::string libc = read_line(deadline);
  folder_ = read_line(deadline);

  for (const auto& [name, contents] : remote_programs(folder_, *architecture, libc)) {
    write(fmt::format("{} {}\n", contents.size(), name));
    write(contents);
    read_line(Deadline(login_limit));
  }
  write("\n");
  receive();
}

std::string SshConnection::read_line(const Deadline& deadline) {
  constexpr std::size_t longest_line = 1 << 20;
  while (!contains(unread_, "\n")) {
    if (unread_.size() > longest_line) throw Error(destination_ + " broke the protocol");
    unread_ += read(deadline);
  }
  std::string line = first_line(unread_);
  unread_.erase(0, line.size() + 1);
  return line;
}

std::string SshConnection::read(const Deadline& deadline) {
  while (const auto ready = wait_readable({link_.ours.get(), errors_.ours.get()}, deadline)) {
    if (*ready == link_.ours.get()) {
      std::string data = read_some(*ready, "from ssh");
      if (data.empty()) throw_lost(false);
      return data;
    }
    read_errors();
  }
  throw_lost(true);
}

void SshConnection::read_errors() {
  const std::string data = read_some(errors_.ours.get(), "from ssh");
  errors_tail_.append(data);
  if (data.empty()) errors_.ours.close();
}

void SshConnection::write(std::string_view data) {
  try {
    write_all(link_.ours.get(), data, "to ssh");
  } catch (const SystemError& error) {
    throw_lost(error.code() == EAGAIN);
  }
}

void SshConnection::send(RelayFrame::Kind kind, std::string_view body) {
  write(encode_frame(kind, body));
}

RelayFrame SshConnection::receive() {
  while (true) {
    if (std::optional<RelayFrame> frame = frames_.take()) return std::move(*frame);
    frames_.feed(read(Deadline(longest_silence)));
  }
}

void SshConnection::throw_lost(bool is_silent) {
  const std::optional<ExitStatus> status = ssh_->wait(Deadline(is_silent ? 0s : 5s));
  ssh_->stop();
  // The master of a shared connection may keep the pipe open.
  while (errors_.ours && wait_readable({errors_.ours.get()}, Deadline(50ms))) read_errors();
  const Strings lines = split(last_lines(errors_tail_.text(), 8), "\r\n");
  std::string cause = lines.empty() ? "ssh " + status.value_or(ExitStatus()).describe() : lines.back();
  if (!status) cause = "it has stopped answering";
  throw Error(fmt::format("{} {}: {}{}", folder_.empty() ? "no connection to" : "lost the connection to",
                          destination_, cause, lines.size() > 1 ? "\n" + join(lines, "\n") : ""));
}

}  // namespace tracegate
