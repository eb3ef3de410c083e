// tracegate-workload. By hand it is an ordinary Google Benchmark program that holds the built-in workloads.
// The agent starts it as `--builtin NAME [PARAMETER=NUMBER ...]`, or as `--command` and the words of a
// CommandPlan, and then gives it orders.

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/files.h"
#include "sys/machine.h"
#include "workload/builtins.h"
#include "workload/command.h"
#include "workload/driver.h"

namespace tracegate {
namespace {

class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

int run_by_hand(int argc, char** argv) {
  // Partners close order_fd, so it must not be handed out for anything else.
  const Fd placeholder = Fd::open("/dev/null", O_RDONLY);
  // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps them
  for (const Builtin& builtin : builtins()) {
    if (builtin.benchmark == nullptr) continue;
    benchmark::RegisterBenchmark(std::string(builtin.name).c_str(), [&builtin](benchmark::State& state) {
      Driver driver(std::nullopt, builtin.tuning({}));
      builtin.benchmark(state, driver);
    })->UseRealTime();
  }
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

// It has no name, so nothing is left of it when the process is killed.
Fd file_to_map(std::size_t size) {
  const fs::path path = fs::temp_directory_path() / "mapped";
  Fd file = Fd::open(path, O_RDWR | O_CREAT | O_EXCL);
  fs::remove(path);
  write_all(file.get(), std::string(size, 'x'), "the workload's file");
  return file;
}

// The next program is to find the file at that descriptor.
void pass_on(Fd file, int place) {
  const Fd aside(checked(fcntl(file.get(), F_DUPFD_CLOEXEC, BarePlan::file_fd + 1), "fcntl"));
  file.close();
  checked(dup2(aside.get(), place), "dup2");
}

[[noreturn]] void go_on_bare(BareLoop loop, const Tuning& tuning) {
  BarePlan plan{loop, static_cast<std::uint64_t>(tuning.size), static_cast<std::uint64_t>(tuning.workers()),
                tuning.processes > 1};
  const std::vector<int> cpus = allowed_cpus();
  for (std::size_t i = 0; i < plan.workers; ++i)
    plan.cpus[i] = static_cast<std::uint16_t>(cpus[i % cpus.size()]);
  pass_on(memory_file({reinterpret_cast<const char*>(&plan), sizeof plan}), BarePlan::fd);
  if (maps_a_file(loop))
    pass_on(file_to_map((plan.workers - 1) * plan.file_stride() + plan.size), BarePlan::file_fd);
  checked(fcntl(order_fd, F_SETFD, 0), "fcntl");
  const char* const no_variables = nullptr;
  execle(helper_program(bare_program).c_str(), bare_program, nullptr, &no_variables);
  throw SystemError(std::string("cannot run ") + bare_program);
}

void run_builtin(benchmark::State& state, const Strings& words, const Order& first) {
  const Builtin& builtin = find_builtin(words.at(0));
  Settings given;
  for (const std::string& word : std::span(words).subspan(1)) {
    const Strings parts = split(word, "=");
    given.values[parts.at(0)] = static_cast<std::int64_t>(parse_unsigned(parts.at(1)).value());
  }
  Driver driver(order_fd, builtin.tuning(given));
  if (builtin.bare_loop != BareLoop::none && first.kind != Order::Kind::set_up_with_libc)
    go_on_bare(builtin.bare_loop, driver.tuning());
  if (driver.tuning().workers() > 1) return shared_out_benchmark(state, driver, builtin);
  builtin.benchmark(state, driver);
}

int run_for_agent(bool is_command, const Strings& words) {
  checked(fcntl(order_fd, F_SETFD, FD_CLOEXEC), "there is no agent to take orders from");
  const auto workload = [&](benchmark::State& state) {
    // Set-up waits for the tracer, which then follows any process that it starts.
    const char started = 1;
    Order order;
    must(send_bytes(order_fd, &started, 1) && receive_bytes(order_fd, &order, sizeof order),
         "the agent is gone");
    if (is_command) {
      serve_command(CommandPlan::from_words(words));
    } else {
      run_builtin(state, words, order);
    }
    // The one way out of a benchmark before its last iteration.
    state.SkipWithError("ended by the agent");
  };
  benchmark::RegisterBenchmark("workload", workload)->Iterations(1);
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, "all");
  return 0;
}

}  // namespace
}  // namespace tracegate

int main(int argc, char** argv) {
  try {
    const std::string_view mode = argc > 2 ? argv[1] : "";
    if (mode != "--builtin" && mode != "--command") return tracegate::run_by_hand(argc, argv);
    return tracegate::run_for_agent(mode == "--command", {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    return tracegate::report_failure(error);
  }
}
