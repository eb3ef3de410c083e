#pragma once

#include "base/text.h"
#include "sys/process.h"

namespace tracegate {

// What the agent tells tracegate-workload about a command.
struct CommandPlan {
  Strings command;
  Strings environment;  // NAME=value, for the commands and the server
  Strings server;
  Strings empty_command;        // what a block of no repetitions runs, if anything
  Strings command_environment;  // for the command alone
  bool as_invoker = false;      // the user behind sudo runs them

  Strings to_words() const;
  static CommandPlan from_words(const Strings& words);
};

// Takes the agent's orders. One repetition is one run of the command, from the creation of its process to its
// reaping.
void serve_command(const CommandPlan& plan);

ExitStatus run_once(const char* program, char* const* arguments, char* const* variables);

}  // namespace tracegate
