// --kernel ssh://, through Debian's sshd on loopback. Only our own processes' software events are counted.

#include <fmt/format.h>
#include <netinet/in.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include "base/error.h"
#include "model/documents.h"
#include "support/command.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

class OverSsh : public CommandTest {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    ASSERT_EQ(bind(listener_.get(), generic, size) | listen(listener_.get(), 8) |
                  getsockname(listener_.get(), generic, &size),
              0);
    ASSERT_TRUE(exited(shell(fmt::format("\"$1/tests/support/ssh-lab\" set-up {} {}", ntohs(address.sin_port),
                                         shell_words({SSHD}))),
                       0));
    variables.push_back("TRACEGATE_SSH=ssh -F " + (folder / "lab/ssh_config").string());
    server_ = std::thread([this] { serve(); });
  }

  void TearDown() override {
    shutdown(listener_.get(), SHUT_RDWR);
    if (server_.joinable()) server_.join();
  }

  bool lab_is_clean() const { return list_folder(folder / "lab/tmp").empty(); }

  // Cuts the wire, as a network that fails would.
  void drop_connection() const { shutdown(connection_, SHUT_RDWR); }

  // Its command notes its process, and the first time it never ends.
  pid_t start_stuck_run(std::optional<Running>& run) const {
    write("a.toml",
          fmt::format("workload.command = ['sh', '-c', 'echo $$ > {0}/new; mv {0}/new {0}/pid; exec "
                      "sleep 600']\n",
                      folder.native()));
    write("b.toml", "workload.builtin = 'getppid'\n");
    run.emplace(launch({"run", "a.toml", "b.toml", "--kernel", "ssh://lab", "--time-budget", "0"}));
    EXPECT_TRUE(eventually([&] { return fs::exists(folder / "pid"); }));
    return std::stoi(read_file(folder / "pid"));
  }

 private:
  // As inetd does.
  void serve() {
    std::list<Process> sessions;
    std::list<Fd> connections;
    while ((connection_ = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0) {
      connections.emplace_back(connection_);
      sessions.emplace_back(Launch{.command = {SOURCE_DIR "/tests/support/ssh-lab", "serve", SSHD},
                                   .fds = {connection_, connection_, STDERR_FILENO},
                                   .folder = folder});
    }
  }

  Fd listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::atomic<int> connection_ = -1;
  std::thread server_;
};

TEST_F(OverSsh, MeasuresWithItsOwnFilesAndLeavesNothing) {
  write("my suite/data, 1.txt", "carried\n");
  write_program("my suite/check", "#!/bin/sh\ngrep -q carried 'data, 1.txt' && [ -n \"$SSH_CONNECTION\" ]\n");
  write("my suite/own.toml", "workload = {command = ['./check'], files = ['data, 1.txt']}\n");
  write("my suite/faults.toml",
        "workload.builtin = 'page-fault'\ntracer = [{type = 'perf-stat', events = ['page-faults:u']}]\n");
  const Judged ran = judged({"run", "my suite", "--kernel", "ssh://lab", "--time-budget", "0"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_TRUE(has_status(ran.cell("lab/own/none"), Status::fresh));
  EXPECT_NEAR(ran.figure("lab/faults/perf-stat", "counter.page-faults:u"), 1, 0.05);
  EXPECT_TRUE(lab_is_clean());
}

TEST_F(OverSsh, ExecPassesOnBothStreamsAndTheStatus) {
  const Ran ran =
      tracegate({"exec", "--kernel", "ssh://lab", "--", "sh", "-c", "seq 50000; echo oops >&2; exit 7"});
  EXPECT_TRUE(exited(ran, 7, "oops\n"));
  EXPECT_EQ(ran.output, shell("seq 50000").output);
  EXPECT_TRUE(
      exited(tracegate({"exec", "--kernel", "ssh://lab", "--", "no-such-program"}), 127, "no program"));
}

TEST_F(OverSsh, AMachineWithAnOlderLibcGetsOurs) {
  const Strings maps{"exec", "--kernel", "ssh://lab", "--", "sh", "-c", "grep libc.so /proc/$PPID/maps"};
  EXPECT_THAT(tracegate(maps).output,
              testing::AllOf(HasSubstr("libc.so"), testing::Not(HasSubstr("/carried/"))));
  write_program("lab/bin/getconf", "#!/bin/sh\necho glibc 2.17\n");
  EXPECT_THAT(tracegate(maps).output, HasSubstr("/carried/libc.so"));
  write("exec.toml", "workload.builtin = 'exec'\n");
  EXPECT_TRUE(exited(tracegate({"run", "exec.toml", "--kernel", "ssh://lab", "--time-budget", "0"}), 0));
}

TEST_F(OverSsh, ADroppedConnectionCostsOneCellAndIsClearedUp) {
  std::optional<Running> run;
  const pid_t stuck = start_stuck_run(run);
  drop_connection();
  EXPECT_EQ(run->end_with(0).shell_code(), 3);
  const Result result = result_from_json(read_file(folder / "reports/latest/result.json"), "the result");
  EXPECT_TRUE(has_status(result.cells.at(0), Status::error, "lost the connection to ssh://lab"));
  EXPECT_TRUE(has_status(result.cells.at(1), Status::fresh));
  EXPECT_TRUE(eventually([&] { return lab_is_clean() && kill(stuck, 0) != 0; }));
}

TEST_F(OverSsh, AKilledRunIsClearedUp) {
  for (const int signal : {SIGINT, SIGKILL}) {
    fs::remove(folder / "pid");
    std::optional<Running> run;
    const pid_t stuck = start_stuck_run(run);
    EXPECT_EQ(run->end_with(signal).shell_code(), 128 + signal);
    EXPECT_TRUE(eventually([&] { return lab_is_clean() && kill(stuck, 0) != 0; })) << signal;
    EXPECT_TRUE(run->left_no_process()) << signal;
  }
}

TEST_F(OverSsh, ARefusedLoginIsAnErrorInSshsWords) {
  write("lab/authorized_keys", "");
  write("b.toml", "workload.builtin = 'getppid'\n");
  const Judged ran = judged({"run", "b.toml", "--kernel", "ssh://lab"});
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("b/none"), Status::error, "Permission denied"));
}

}  // namespace
}  // namespace tracegate
