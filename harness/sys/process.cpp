#include "sys/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "base/error.h"
#include "base/fd.h"
#include "sys/process_table.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Runs between fork and exec, where other threads' locks may be held for ever: it must not allocate.
[[noreturn]] void become(const Launch& launch, pid_t parent, std::vector<int>& fds, int error_fd,
                         char* const* arguments, char* const* variables) {
  if (launch.own_group) setpgid(0, 0);
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  // The child of a real-time process inherits a timer slack of zero, and would sleep unlike any other.
  if (prctl(PR_GET_TIMERSLACK) == 0) prctl(PR_SET_TIMERSLACK, 50'000);
  prctl(PR_SET_PDEATHSIG, launch.stop_signal);
  if (getppid() != parent) _exit(127);

  // Move all out of the way first, since one's target may be another's source.
  const int count = static_cast<int>(fds.size());
  error_fd = fcntl(error_fd, F_DUPFD_CLOEXEC, count);
  for (int& fd : fds)
    fd = fcntl(fd >= 0 ? fd : open("/dev/null", O_RDWR | O_CLOEXEC), F_DUPFD_CLOEXEC, count);
  for (int target = 0; target < count; ++target) dup2(fds[target], target);

  if (launch.folder.empty() || chdir(launch.folder.c_str()) == 0) execvpe(arguments[0], arguments, variables);
  const auto code = static_cast<char>(errno);
  _exit(write(error_fd, &code, 1) == 1 ? 127 : 126);
}

}  // namespace

std::vector<char*> c_strings(const Strings& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int ExitStatus::shell_code() const {
  return WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
}

std::string ExitStatus::describe() const {
  if (!WIFSIGNALED(raw)) return fmt::format("exited with status {}", WEXITSTATUS(raw));
  const char* const name = sigabbrev_np(WTERMSIG(raw));
  return name ? fmt::format("was killed by SIG{}", name)
              : fmt::format("was killed by signal {}", WTERMSIG(raw));
}

Process::Process(const Launch& launch)
    : own_group_(launch.own_group),
      stop_signal_(launch.stop_signal),
      grace_(launch.grace),
      stop_repeat_(launch.stop_repeat) {
  const std::vector<char*> arguments = c_strings(launch.command);
  const std::vector<char*> variables = launch.variables ? c_strings(*launch.variables) : std::vector<char*>();
  std::vector<int> fds = launch.fds;
  if (fds.size() < 3) fds.resize(3, Launch::null_device);
  FdPair error = make_pipe();
  const pid_t parent = getpid();
  pid_ = checked(fork(), "cannot start a process");
  if (pid_ == 0) {
    become(launch, parent, fds, error.theirs.get(), arguments.data(),
           launch.variables ? variables.data() : environ);
  }
  error.theirs.close();
  if (const std::string code = read_some(error.ours.get(), "a pipe"); !code.empty()) {
    waitpid(pid_, nullptr, 0);
    throw SystemError("cannot run " + launch.command[0], static_cast<unsigned char>(code[0]));
  }
}

// The child stays a zombie until stop(), so that its pid cannot be reused by a process that we then kill.
std::optional<ExitStatus> Process::peek() const {
  if (reaped_) return reaped_;
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0) return std::nullopt;
  return ExitStatus{info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status};
}

std::optional<ExitStatus> Process::wait(const Deadline& deadline) {
  // Kernels before 5.3 have no pidfd, and are polled instead.
  const Fd exit_fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  while (!peek() && !deadline.passed()) wait_readable({exit_fd.get()}, exit_fd ? deadline : Deadline(5ms));
  return peek();
}

void Process::send_stop_signal() {
  kill(pid_, stop_signal_);
  if (stop_repeat_) next_stop_signal_ = Deadline(*stop_repeat_);
}

// A child that has dropped its handler is writing its results, and would die of a second signal.
void Process::repeat_stop_signal_if_due() {
  if (next_stop_signal_.passed() && handles_signal(pid_, stop_signal_)) send_stop_signal();
}

std::optional<ExitStatus> Process::ask_to_stop(const Deadline& deadline) {
  if (reaped_) return reaped_;
  send_stop_signal();
  while (!wait(stop_repeat_ ? Deadline(100ms) : deadline) && !deadline.passed()) repeat_stop_signal_if_due();
  return peek();
}

ExitStatus Process::stop() {
  if (reaped_) return *reaped_;
  send_stop_signal();
  // Not wait(), which Ctrl-C makes throw.
  for (const Deadline deadline(grace_); !peek() && !deadline.passed();) {
    std::this_thread::sleep_for(2ms);
    repeat_stop_signal_if_due();
  }
  if (own_group_) kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  ExitStatus status;
  while (waitpid(pid_, &status.raw, 0) < 0 && errno == EINTR) {
  }
  reaped_ = status;
  return status;
}

Captured capture(Launch launch, std::chrono::milliseconds limit) {
  FdPair output = make_pipe();
  FdPair errors = make_pipe();
  launch.fds = {Launch::null_device, output.theirs.get(), errors.theirs.get()};
  Process process(launch);
  output.theirs.close();
  errors.theirs.close();

  const Deadline deadline(limit);
  Captured captured;
  while (const auto ready = output.ours || errors.ours
                                ? wait_readable({output.ours.get(), errors.ours.get()}, deadline)
                                : std::nullopt) {
    const bool is_output = *ready == output.ours.get();
    const std::string part = read_some(*ready, "a pipe");
    (is_output ? captured.output : captured.errors) += part;
    if (part.empty()) (is_output ? output : errors).ours.close();
  }
  const auto status = process.wait(deadline);
  if (!status) throw Error(fmt::format("{} did not end within {} s", launch.command[0], limit / 1s));
  captured.status = *status;
  return captured;
}

Strings variables_with(const Strings& overrides) {
  Strings variables = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view prefix = variable.substr(0, variable.find('=') + 1);
    const auto replaces = [&](const std::string& other) { return other.starts_with(prefix); };
    if (std::none_of(overrides.begin(), overrides.end(), replaces)) variables.emplace_back(variable);
  }
  return variables;
}

void Tail::append(std::string_view text) {
  constexpr std::size_t kept = 32768;
  text_ += text;
  if (text_.size() > 2 * kept) text_.erase(0, text_.size() - kept);
}

}  // namespace tracegate
