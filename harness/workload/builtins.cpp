#include "workload/builtins.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"

namespace tracegate {

std::span<const Builtin> builtins() {
  static constexpr auto table = std::to_array<Builtin>({
      {"getppid", getppid_benchmark, 10'000},
      {"read", read_benchmark, 5'000},
      {"open", open_benchmark, 2'000},
      {"fork", fork_benchmark, 100},
      {"page-fault", page_fault_benchmark, 2'048},
      {"pipe", pipe_benchmark, 2'000},
      {"sleep", sleep_benchmark, 2'000},
      {"user-call", user_call_benchmark, 1'000'000},
  });
  return table;
}

const Builtin& find_builtin(std::string_view name) {
  for (const Builtin& builtin : builtins()) {
    if (builtin.name == name) return builtin;
  }
  throw Error(fmt::format("there is no built-in workload '{}'", name));
}

}  // namespace tracegate
