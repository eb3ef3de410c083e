#include "tracefs/undo/guardian.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "base/run_token.h"
#include "sys/process_table.h"
#include "sys/waiting.h"
#include "tracefs/undo/leftovers.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

constexpr int link_fd = 3;

void warn(const Cleanup& cleanup) {
  for (const std::string& problem : cleanup.problems) {
    std::fprintf(stderr, "warning: %s; `tracegate clean` tries again\n", problem.c_str());
  }
}

void recover_journals() {
  Cleanup cleanup;
  recover_dead_runs(Sweep::remove, cleanup);
  if (!cleanup.done.empty()) std::fputs("removed what a killed run had left on this machine\n", stderr);
  warn(cleanup);
}

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, signal);
  return signals;
}

class Guardian {
 public:
  Guardian(pid_t agent, Fd signals) : agent_(agent), signals_(std::move(signals)) {}

  // Returns the agent's status. One that hangs in the kernel counts as killed.
  int await_agent() {
    while (!status_ && !wait(Deadline(), guardian::lifeline_fd)) {
    }
    for (const auto& [signal, patience] : {std::pair{SIGTERM, guardian::agent_grace}, {SIGKILL, 10s}}) {
      if (!status_) kill(agent_, signal);
      for (const Deadline deadline(patience); !status_ && !deadline.passed();) wait(deadline, -1);
    }
    return status_.value_or(SIGKILL);
  }

  void end_descendants(Cleanup& cleanup) {
    if (!reap()) return;
    for (const pid_t pid : end_families([self = getpid()](pid_t pid) { return pid == self; })) {
      cleanup.problems.push_back("cannot end " + describe_process(pid));
    }
    reap();
  }

 private:
  // Returns whether the run is to end.
  bool wait(const Deadline& deadline, int lifeline) {
    std::array<pollfd, 2> sources{{{lifeline, POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), deadline.milliseconds_left());
    bool must_end = sources[0].revents != 0;
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
      must_end = must_end || info.ssi_signo != SIGCHLD;
    }
    reap();
    return must_end;
  }

  // Returns whether any child is left.
  bool reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid == agent_ && !status_) status_ = status;
    }
    return pid == 0;
  }

  pid_t agent_;
  Fd signals_;
  std::optional<int> status_;
};

[[noreturn]] void end_as(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(status), SIG_DFL);
    const sigset_t signals = watched_signals();
    std::raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

[[noreturn]] void guard(pid_t agent, Fd signals, const Journal& journal) {
  // So that `pkill tracegate-agent` spares it.
  prctl(PR_SET_NAME, "tracegate-guard");
  close(link_fd);
  Guardian guardian(agent, std::move(signals));
  const int status = guardian.await_agent();
  Cleanup cleanup;
  try {
    guardian.end_descendants(cleanup);
    replay(journal, cleanup);
  } catch (const std::exception& error) {
    cleanup.problems.emplace_back(error.what());
  }
  warn(cleanup);
  end_as(status);
}

}  // namespace

Journal start_guardian() {
  for (const int fd : guardian::lock_fds) fcntl(fd, F_SETFD, FD_CLOEXEC);
  // Whoever reads our standard error may be gone by the time that we have something to say.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t watched = watched_signals();
  sigset_t before;
  sigprocmask(SIG_BLOCK, &watched, &before);
  Fd signals(checked(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "cannot create a signalfd"));
  const std::string session_before = session_serial(getpid());
  const pid_t self = checked(setsid(), "the guardian cannot start a session");
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "the guardian cannot adopt orphans");
  recover_journals();

  const std::string session = session_serial(self);
  const RunMarks marks{start_run_token(), session == session_before ? "" : session};
  Journal journal = Journal::create(make_journal_folder(), marks);
  std::error_code missing;
  if (const fs::path scratch = fs::temp_directory_path(missing); !missing) {
    journal.record({UndoStep::Kind::remove_scratch, fs::absolute(scratch), temp_folder_prefix()});
  }

  const pid_t agent = checked(fork(), "cannot start the agent");
  if (agent != 0) guard(agent, std::move(signals), journal);
  close(guardian::lifeline_fd);
  setpgid(0, 0);
  // Without its guardian the agent undoes its changes and ends.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != self) _exit(1);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return journal;
}

}  // namespace tracegate
