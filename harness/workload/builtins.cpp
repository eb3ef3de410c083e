#include "workload/builtins.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace tracegate {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

constexpr std::array<Parameter, 1> sized(std::int64_t fallback, std::int64_t most = 16 * mebibyte) {
  return {{{"size", Parameter::Kind::bytes, fallback, most}}};
}

constexpr auto one_byte = sized(1);
constexpr auto one_page = sized(4096);
constexpr auto one_block = sized(4096, mebibyte);
constexpr auto one_message = sized(64);
constexpr auto one_datagram = sized(64, 65'507);
constexpr auto periodic = std::to_array<Parameter>({
    {"interval", Parameter::Kind::nanoseconds, 200'000, 100'000'000},
    {"priority", Parameter::Kind::count, 0, 99},
});

}  // namespace

std::span<const Builtin> builtins() {
  static constexpr auto table = std::to_array<Builtin>({
      {"getppid", getppid_benchmark, 10'000},
      {"read", read_benchmark, 5'000, one_byte},
      {"write", write_benchmark, 5'000},
      {"open", open_benchmark, 2'000},
      {"stat", stat_benchmark, 2'000},
      {"file-io", file_io_benchmark, 200, one_block},
      {"fork", fork_benchmark, 100, {}, BareLoop::fork},
      {"exec", exec_benchmark, 100},
      {"page-fault", page_fault_benchmark, 2'048, {}, BareLoop::page_fault},
      {"mmap", mmap_benchmark, 1'000, one_page, BareLoop::mmap},
      {"pipe", pipe_benchmark, 2'000},
      {"context-switch", context_switch_benchmark, 2'000},
      {"futex", futex_benchmark, 2'000},
      {"signal", signal_benchmark, 2'000},
      {"epoll", epoll_benchmark, 2'000},
      {"tcp", tcp_benchmark, 1'000, one_message},
      {"udp", udp_benchmark, 1'000, one_datagram},
      {"sleep", sleep_benchmark, 2'000},
      {"wakeup", wakeup_benchmark, 1'000, periodic},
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

bool has_bare_form(std::string_view name) {
  return !name.empty() && find_builtin(name).bare_loop != BareLoop::none;
}

std::vector<Parameter> Builtin::parameters() const {
  std::vector<Parameter> all(own_parameters.begin(), own_parameters.end());
  all.push_back({"threads", Parameter::Kind::count, 1, BarePlan::most_threads});
  return all;
}

Tuning Builtin::tuning(const Settings& given) const {
  const auto value = [&](std::string_view key) -> std::int64_t {
    for (const Parameter& parameter : parameters()) {
      if (parameter.name == key) return given.count(key).value_or(parameter.fallback);
    }
    return 0;
  };
  return {value("threads"), value("size"), value("interval"), value("priority")};
}

std::uint64_t Builtin::round_for(const Tuning& tuning) const {
  constexpr std::int64_t bytes_per_round = 16 * mebibyte;
  constexpr std::int64_t sleep_per_round_ns = 250'000'000;
  auto operations = static_cast<std::int64_t>(operations_per_round);
  if (tuning.size > 0) operations = std::min(operations, bytes_per_round / tuning.size);
  if (tuning.interval_ns > 0) operations = std::min(operations, sleep_per_round_ns / tuning.interval_ns);
  return std::max(operations, 4 * tuning.threads);
}

}  // namespace tracegate
