#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/text.h"

namespace benchmark {
class State;
}

namespace tracegate {

class Driver;

struct Builtin {
  std::string_view name;
  void (*benchmark)(benchmark::State&, Driver&);
  // On the instruction clock. Changing it changes the figures, so it calls for a new method version.
  std::uint64_t operations_per_round;
};

std::span<const Builtin> builtins();
// Throws if there is none of that name.
const Builtin& find_builtin(std::string_view name);

void getppid_benchmark(benchmark::State& state, Driver& driver);
void read_benchmark(benchmark::State& state, Driver& driver);
void open_benchmark(benchmark::State& state, Driver& driver);
void sleep_benchmark(benchmark::State& state, Driver& driver);
void fork_benchmark(benchmark::State& state, Driver& driver);
void pipe_benchmark(benchmark::State& state, Driver& driver);
void page_fault_benchmark(benchmark::State& state, Driver& driver);
void user_call_benchmark(benchmark::State& state, Driver& driver);

// One repetition is one run of the command, from the creation of its process to its reaping.
void command_benchmark(benchmark::State& state, Driver& driver, const Strings& command);

}  // namespace tracegate
