#pragma once

// One function for each subcommand. CI acts on the exit code and on the files that are left behind, so this
// is the only folder that prints errors or picks a code, and bad input is refused before anything is
// measured.

#include "cli/options.h"

namespace tracegate {

namespace exit_code {
inline constexpr int pass = 0;
inline constexpr int fail = 1;
inline constexpr int bad_input = 2;
inline constexpr int incomplete = 3;
// `exec` passes on every other status.
inline constexpr int exec_failed = 125;
inline constexpr int no_such_command = 127;
// With --bisect, as `git bisect run` reads them.
inline constexpr int bisect_skip = 125;
inline constexpr int bisect_abort = 128;
}  // namespace exit_code

// Each returns the exit code.
int run_command(const Options& options);
int validate_command(const Options& options);
int compare_command(const Options& options);
int merge_command(const Options& options);
int report_command(const Options& options);
int history_command(const Options& options);
int baseline_accept_command(const Options& options);
int baseline_list_command(const Options& options);
int baseline_show_command(const Options& options);
int kernel_list_command(const Options& options);
int kernel_fetch_command(const Options& options);
int kernel_build_command(const Options& options);
int exec_command(const Options& options);
int calibrate_command(const Options& options);
int selfcheck_command(const Options& options);
int doctor_command(const Options& options);
int clean_command(const Options& options);
int init_command(const Options& options);
int completion_command(const Options& options);
int manual_command(const Options& options);

// What the parser knows of a command, for the manual page and for completion.
struct CommandHelp {
  struct Option {
    std::string name;   // with its dashes
    std::string value;  // such as "DIR"; empty for a flag
    std::string purpose;
    Strings choices;
  };
  std::string name;  // such as "kernel list"; empty for tracegate itself
  std::string purpose;
  std::string arguments;
  std::vector<Option> options;
  Strings subcommands;
};
// Each command comes before its subcommands.
std::vector<CommandHelp> describe_commands();

struct Invocation {
  int (*command)(const Options&) = nullptr;  // null if help or the version was printed
  Options options;
};
// Throws an InputError for bad usage.
Invocation parse_command_line(const Strings& words);

}  // namespace tracegate
