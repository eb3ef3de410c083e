#pragma once

#include <fmt/format.h>

#include "support/command.h"

namespace tracegate {

inline constexpr const char* old_kernel = "debian:6.1";
inline constexpr const char* new_kernel = "debian:6.12";
inline constexpr const char* shipped_suite = SOURCE_DIR "/scenarios";

inline const Strings four_tracers{"perf-stat", "function-graph", "kprobe-hist", "ebpf"};

// Guests come from the user's own cache, so that tests share their boots. Each further kernel, clock or
// --append costs one more.
class GuestTest : public CommandTest {
 protected:
  // Runs the scenarios of the test's folder on the newer kernel.
  Judged run(const Strings& options = {}) const {
    Strings arguments{"run", "--kernel", new_kernel, "."};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return judged(arguments);
  }

  Ran exec(const Strings& options, const std::string& script) const {
    Strings arguments{"exec"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.insert(arguments.end(), {"--", "sh", "-c", script});
    return tracegate(arguments);
  }

  // Adds the options that carry in tracegate and some of its helper programs, such as "agent".
  static Strings with_tracegate(Strings options, const Strings& helpers) {
    options.insert(options.end(), {"--carry", tracegate_program});
    for (const std::string& helper : helpers)
      options.insert(options.end(), {"--carry", fmt::format("{}-{}", tracegate_program, helper)});
    return options;
  }

  // `workload` and each of `tracers` are the insides of an inline table.
  void scenario(const std::string& name, const std::string& workload, const Strings& tracers = {}) const {
    std::string text = "workload = {" + workload + "}\n";
    if (!tracers.empty()) text += "tracer = [{" + join(tracers, "},\n{") + "}]\n";
    write(name + ".toml", text);
  }

  // One tracer of each type, named after it.
  static Strings all_tracers(const char* tracepoint, const char* function, const char* keys) {
    return {fmt::format("type = 'perf-stat', events = ['{}'], {}", tracepoint, keys),
            fmt::format("type = 'function-graph', functions = ['{}'], {}", function, keys),
            fmt::format("type = 'kprobe-hist', function = '{}', {}", function, keys),
            fmt::format("type = 'ebpf', attach = 'kprobe/{}', {}", function, keys)};
  }

  void use_qemu_without_plugins() {
    const fs::path qemu = write_program("qemu", R"(#!/bin/sh
case "$*" in *-plugin*) echo "plugin interface not enabled in this build" >&2; exit 1;; esac
exec qemu-system-x86_64 "$@"
)");
    variables.push_back("TRACEGATE_QEMU=" + qemu.string());
  }

  // Copies in a file that was built from programs/.
  void bring(const char* name) const { fs::copy_file(fs::path(PROGRAMS_DIR) / name, folder / name); }
};

}  // namespace tracegate
