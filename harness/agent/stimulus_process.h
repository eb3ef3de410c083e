#pragma once

#include <memory>
#include <string>

#include "agent/stimulus_gate.h"
#include "base/fd.h"
#include "base/files.h"
#include "sys/process.h"

namespace tracegate {

// One run of the stimulus. It waits at its gate from construction on.
class StimulusProcess {
 public:
  // An empty command is the built-in stimulus.
  StimulusProcess(const Strings& command, bool in_guest);

  pid_t pid() const { return process_.pid(); }
  // From here on it makes no system call until it runs, but keeps a CPU busy.
  void stand_by();
  // The agent's part of a run, without the stimulus.
  void rehearse();
  void run();
  // How it failed, with the end of its standard error; empty if it did not. This reads a file, which a probe
  // might see.
  std::string failure();

 private:
  Launch launch(const Strings& command) const;
  void await_gate();

  bool in_guest_;
  TempFolder scratch_;
  FdPair gate_;
  Fd errors_;
  Fd memory_;
  std::shared_ptr<stimulus_gate::SharedWord> word_;  // once it stands by
  Process process_;
};

}  // namespace tracegate
