#pragma once

// The workloads that tracegate brings, and the process that runs a user's command.
//
// A figure must depend on the kernel and the tracer, and not on who built tracegate. So the measured loops
// are compiled alike in every build type, and those whose cost depends on the address space run without libc.
// The agent orders each round, so that it can start and stop a tracer between them.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "model/parameters.h"
#include "model/settings.h"
#include "workload/bare.h"

namespace benchmark {
class State;
}

namespace tracegate {

class Driver;

// The value of each parameter; 0 for one that the built-in does not have.
struct Tuning {
  std::int64_t threads = 1;
  std::int64_t size = 0;
  std::int64_t interval_ns = 0;
  std::int64_t priority = 0;
  std::int64_t processes = 1;
  std::int64_t descriptors = 0;
  std::int64_t depth = 0;
  std::int64_t max_round = 0;

  std::int64_t workers() const { return std::max({threads, processes, std::int64_t{1}}); }
};

struct Builtin {
  std::string_view name;
  void (*benchmark)(benchmark::State&, Driver&);  // null if it has only a bare form
  // On the instruction clock. Changing it changes the figures, so it calls for a new method version.
  std::uint64_t operations_per_round;
  std::span<const Parameter> own_parameters = {};
  BareLoop bare_loop = BareLoop::none;
  std::int64_t bytes_per_round = std::int64_t{16} << 20;  // if it has a `size`

  // Its own, `threads`, `processes` and `max_round`.
  std::vector<Parameter> parameters() const;
  Tuning tuning(const Settings& given) const;
  // Fewer operations if each is large or slow, so that a round stays short.
  std::uint64_t round_for(const Tuning& tuning) const;
};

std::span<const Builtin> builtins();
// Throws if there is none of that name.
const Builtin& find_builtin(std::string_view name);
// Whether a built-in of that name goes on in tracegate-bare.
bool has_bare_form(std::string_view name);
// Whether it can also stay with libc.
bool has_both_forms(std::string_view name);

void getppid_benchmark(benchmark::State& state, Driver& driver);
void read_benchmark(benchmark::State& state, Driver& driver);
void write_benchmark(benchmark::State& state, Driver& driver);
void open_benchmark(benchmark::State& state, Driver& driver);
void stat_benchmark(benchmark::State& state, Driver& driver);
void file_io_benchmark(benchmark::State& state, Driver& driver);
void create_benchmark(benchmark::State& state, Driver& driver);
void file_lock_benchmark(benchmark::State& state, Driver& driver);
void select_benchmark(benchmark::State& state, Driver& driver);
void poll_benchmark(benchmark::State& state, Driver& driver);
void io_uring_benchmark(benchmark::State& state, Driver& driver);
void yield_benchmark(benchmark::State& state, Driver& driver);
void unix_benchmark(benchmark::State& state, Driver& driver);
void signal_benchmark(benchmark::State& state, Driver& driver);
void epoll_benchmark(benchmark::State& state, Driver& driver);
void sleep_benchmark(benchmark::State& state, Driver& driver);
void wakeup_benchmark(benchmark::State& state, Driver& driver);
void fork_benchmark(benchmark::State& state, Driver& driver);
void exec_benchmark(benchmark::State& state, Driver& driver);
void pipe_benchmark(benchmark::State& state, Driver& driver);
void context_switch_benchmark(benchmark::State& state, Driver& driver);
void futex_benchmark(benchmark::State& state, Driver& driver);
void tcp_benchmark(benchmark::State& state, Driver& driver);
void udp_benchmark(benchmark::State& state, Driver& driver);
void page_fault_benchmark(benchmark::State& state, Driver& driver);
void mmap_benchmark(benchmark::State& state, Driver& driver);
void user_call_benchmark(benchmark::State& state, Driver& driver);

// The helper program that `exec` starts.
inline constexpr const char* exit_program = "tracegate-exit";

// Runs the built-in in each of the threads or processes that the driver's tuning asks for, and shares the
// orders out.
void shared_out_benchmark(benchmark::State& state, Driver& driver, const Builtin& builtin);

}  // namespace tracegate
