#include "support/command.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.h"
#include "model/documents.h"
#include "model/names.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Enough for a download and a boot on a busy machine.
constexpr std::chrono::milliseconds patience = 15min;

}  // namespace

const Cell& Judged::cell(const std::string& path) const {
  for (const Cell& candidate : result.cells) {
    if (is_one_of(candidate.path(), {path, result.kernels.at(0).label + "/" + path})) return candidate;
  }
  throw Error("there is no cell " + path);
}

double Judged::figure(const std::string& path, const std::string& metric) const {
  if (const Metric* found = find_metric(cell(path).metrics, metric)) return found->value;
  throw Error(path + " has no " + metric + ": " + cell(path).problem);
}

testing::AssertionResult exited(const Ran& ran, int status, std::string_view part) {
  return testing::AssertionResult(ran.status == status && contains(ran.errors, part))
         << "it exited with " << ran.status << " and said:\n"
         << ran.errors;
}

testing::AssertionResult has_status(const Cell& cell, Status status, std::string_view part) {
  const std::string words = cell.judgement.reason + "\n" + cell.problem;
  return testing::AssertionResult(cell.judgement.status == status && contains(words, part))
         << cell.path() << " is " << name_of(cell.judgement.status) << ": " << words;
}

testing::AssertionResult saw_exactly(const Cell& cell, std::uint64_t per_operation) {
  return testing::AssertionResult(cell.operations > 0 && cell.events.lost == 0 &&
                                  cell.events.seen == per_operation * cell.operations)
         << cell.path() << " saw " << cell.events.seen << " and lost " << cell.events.lost << " in "
         << cell.operations << " operations. " << cell.problem;
}

bool eventually(const std::function<bool()>& holds) {
  for (const Deadline deadline(1min); !deadline.passed(); wait_readable({}, Deadline(20ms))) {
    if (holds()) return true;
  }
  return false;
}

Running::Running(Launch launch) {
  launch.fds = {Launch::null_device, output_.theirs.get(), output_.theirs.get()};
  // Above the descriptors that tracegate gives to its children.
  launch.fds.resize(16, Launch::null_device);
  launch.fds.back() = witness_.theirs.get();
  process_.emplace(launch);
  output_.theirs.close();
  witness_.theirs.close();
}

bool Running::await_output(std::string_view text) {
  std::string seen;
  for (const Deadline deadline(patience); !contains(seen, text);) {
    if (!wait_readable({output_.ours.get()}, deadline)) return false;
    const std::string part = read_some(output_.ours.get(), "a pipe");
    if (part.empty()) return false;
    seen += part;
  }
  return true;
}

ExitStatus Running::end_with(int signal) {
  kill(process_->pid(), signal);
  return process_->wait(Deadline(patience)).value();
}

bool Running::left_no_process() const {
  return wait_readable({witness_.ours.get()}, Deadline(20s)).has_value();
}

fs::path CommandTest::write(const fs::path& name, std::string_view contents) const {
  write_file_atomically(folder / name, contents);
  return folder / name;
}

fs::path CommandTest::write_program(const fs::path& name, std::string_view contents) const {
  fs::permissions(write(name, contents), fs::perms::owner_all);
  return folder / name;
}

Launch CommandTest::launch(const Strings& arguments) const {
  Strings own = variables;
  // Or tests that measure the host would queue behind each other, and say so.
  own.push_back("TRACEGATE_LOCK=" + folder.string());
  Launch made{.command = {tracegate_program}, .folder = folder, .variables = variables_with(own)};
  made.command.insert(made.command.end(), arguments.begin(), arguments.end());
  return made;
}

Ran CommandTest::tracegate(const Strings& arguments) const {
  const Captured captured = capture(launch(arguments), patience);
  return {captured.status.shell_code(), captured.output, captured.errors};
}

Ran CommandTest::shell(const std::string& script) const {
  Launch in_shell = launch({});
  in_shell.command = {"bash", "-euo", "pipefail", "-c", script, tracegate_program, SOURCE_DIR};
  const Captured captured = capture(in_shell, patience);
  return {captured.status.shell_code(), captured.output, captured.errors};
}

Judged CommandTest::judged(Strings arguments) const {
  arguments.insert(arguments.end(), {"--format", "json"});
  Ran ran = tracegate(arguments);
  if (ran.output.empty()) throw Error(shell_words(arguments) + " printed no result:\n" + ran.errors);
  const Result result = result_from_json(ran.output, "standard output");
  for (const Cell& cell : result.cells) {
    // For the message of a failed `exited`.
    if (!cell.judgement.reason.empty()) ran.errors += cell.path() + ": " + cell.judgement.reason + "\n";
  }
  return {ran, result};
}

std::string CommandTest::on_terminal(const Strings& arguments) const {
  const Fd screen(checked(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a terminal"));
  checked(unlockpt(screen.get()), "cannot unlock a terminal");
  Fd terminal = Fd::open(ptsname(screen.get()), O_RDWR | O_NOCTTY);
  Launch at_terminal = launch(arguments);
  at_terminal.fds = {Launch::null_device, terminal.get(), terminal.get()};
  const Process process(at_terminal);
  terminal.close();

  std::string shown;
  std::array<char, 4096> buffer{};
  for (const Deadline deadline(patience); wait_readable({screen.get()}, deadline);) {
    // A terminal ends with EIO.
    const ssize_t size = read(screen.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    shown.append(buffer.data(), size);
  }
  return shown;
}

}  // namespace tracegate
