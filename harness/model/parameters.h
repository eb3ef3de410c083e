#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/plan.h"

namespace tracegate {

// A number that a scenario can give its workload. Workload::parameters holds those that are off their
// default.
struct Parameter {
  enum class Kind { count, bytes, nanoseconds };

  std::string_view name;
  Kind kind;
  std::int64_t fallback;  // 0: not set
  std::int64_t most;
};

inline constexpr Parameter cpus_parameter{"cpus", Parameter::Kind::count, 1, 64};
// How many times faster than the machine's a command's time passes.
inline constexpr Parameter speed_up_parameter{"speed_up", Parameter::Kind::count, 1, 10'000};
inline constexpr const char* speed_up_library = "tracegate-speed-up.so";

// What Workload::parameters holds besides.
namespace workload_key {
inline constexpr const char* filesystem = "filesystem";  // a text: what TMPDIR lies on in a guest
inline constexpr const char* ready = "ready";            // a command that succeeds once the server is up
inline constexpr const char* package = "package";        // a text: Debian's, for programs that may be missing
inline constexpr const char* user = "user";              // a text: "invoker", to give up what sudo gave
}  // namespace workload_key

inline constexpr const char* latency_max_metric = "latency_max";

// The program that makes a guest's disk, and how the files of the modules that it takes are named there.
inline constexpr const char* disk_formatter = "mke2fs";
inline constexpr const char* disk_module_prefix = "disk-module-";

// Whether several threads or processes share a built-in's operations.
inline bool has_workers(const Workload& workload) {
  return workload.parameters.has("threads") || workload.parameters.has("processes");
}

inline bool needs_disk(const Workload& workload) {
  return (workload.builtin == "file-io" && workload.surroundings.mounts.empty()) ||
         workload.parameters.has(workload_key::filesystem);
}

// All of the user's that a workload runs.
inline std::vector<Strings> commands_of(const Workload& workload) {
  std::vector<Strings> commands{workload.command, workload.server,
                                workload.parameters.texts(workload_key::ready)};
  if (!workload.benchmark.empty()) commands.push_back({workload.benchmark});
  commands.insert(commands.end(), workload.setup.begin(), workload.setup.end());
  commands.insert(commands.end(), workload.teardown.begin(), workload.teardown.end());
  std::erase(commands, Strings());
  return commands;
}

}  // namespace tracegate
