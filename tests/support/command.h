#pragma once

// Runs the real tracegate as a user would.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/fd.h"
#include "base/files.h"
#include "model/result.h"
#include "sys/process.h"

namespace tracegate {

inline constexpr const char* tracegate_program = BUILD_DIR "/tracegate";

struct Ran {
  int status = 0;  // as a shell gives it
  std::string output;
  std::string errors;
};

// A run that printed its result as JSON.
struct Judged : Ran {
  Result result;

  // By "scenario/tracer" on the first kernel, or by Cell::path(). Throws if there is none.
  const Cell& cell(const std::string& path) const;
  double figure(const std::string& path, const std::string& metric) const;
};

// Whether the command so ended, with `part` in its standard error.
testing::AssertionResult exited(const Ran& ran, int status, std::string_view part = "");
// Whether the cell has the status, with `part` in its reason or the lines after it.
testing::AssertionResult has_status(const Cell& cell, Status status, std::string_view part = "");
// Whether a traced cell saw `per_operation` events for each operation, and lost none.
testing::AssertionResult saw_exactly(const Cell& cell, std::uint64_t per_operation);

// A tracegate that is still running. Its two output streams share one pipe.
class Running {
 public:
  explicit Running(Launch launch);

  // False if the output ends, or takes too long, before `text` has appeared.
  bool await_output(std::string_view text);
  pid_t pid() const { return process_->pid(); }
  // With 0, it waits for the end that comes by itself.
  ExitStatus end_with(int signal);
  // Whether all processes that it started have gone, or go soon.
  bool left_no_process() const;

 private:
  FdPair output_ = make_pipe();
  // Every descendant inherits this pipe, so it closes with the last of them.
  FdPair witness_ = make_pipe();
  std::optional<Process> process_;
};

// Each test has an empty folder, in which its commands run.
class CommandTest : public testing::Test {
 protected:
  fs::path write(const fs::path& name, std::string_view contents) const;
  fs::path write_program(const fs::path& name, std::string_view contents) const;

  Launch launch(const Strings& arguments) const;
  Ran tracegate(const Strings& arguments) const;
  // A bash script, in which $0 is tracegate and $1 is the source folder.
  Ran shell(const std::string& script) const;
  // Adds --format json. Throws, with what the command said, if it prints no result.
  Judged judged(Strings arguments) const;
  // All that the command writes to a terminal.
  std::string on_terminal(const Strings& arguments) const;

  const TempFolder temp;
  const fs::path folder = fs::canonical(temp.path());
  // Laid over the environment. A wall clock is always emulated, so that tests mean the same on all machines.
  Strings variables{"TRACEGATE_KVM=0"};
};

// Whether the condition holds, now or within a minute.
bool eventually(const std::function<bool()>& holds);

}  // namespace tracegate
