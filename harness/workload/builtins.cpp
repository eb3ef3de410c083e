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
constexpr auto one_buffered_message = sized(64, 128 << 10);
constexpr auto one_datagram = sized(64, 65'507);
constexpr auto many_pages = sized(256 << 10, 256 * mebibyte);
constexpr auto any_memory = sized(0, 256 * mebibyte);
constexpr std::array<Parameter, 1> with_descriptors(std::int64_t fallback) {
  return {{{"descriptors", Parameter::Kind::count, fallback, 65'536}}};
}
constexpr auto any_descriptors = with_descriptors(0);
constexpr auto one_descriptor = with_descriptors(1);
constexpr auto ten_descriptors = with_descriptors(10);
constexpr auto in_one_folder = std::to_array<Parameter>({{"depth", Parameter::Kind::count, 1, 1000}});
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
      {"open", open_benchmark, 2'000, any_descriptors},
      {"stat", stat_benchmark, 2'000, in_one_folder},
      {"create", create_benchmark, 500},
      {"file-lock", file_lock_benchmark, 2'000},
      {"file-io", file_io_benchmark, 200, one_block},
      {"fork", fork_benchmark, 100, any_memory, BareLoop::fork, 256 * mebibyte},
      {"thread", nullptr, 200, {}, BareLoop::thread},
      {"exec", exec_benchmark, 100},
      {"page-fault", page_fault_benchmark, 2'048, {}, BareLoop::page_fault},
      {"mmap", mmap_benchmark, 1'000, one_page, BareLoop::mmap},
      {"file-fault", nullptr, 500, many_pages, BareLoop::file_fault, 64 * mebibyte},
      {"shared-fault", nullptr, 500, many_pages, BareLoop::shared_fault},
      {"cow-fault", nullptr, 500, many_pages, BareLoop::cow_fault},
      {"huge-fault", nullptr, 16, {}, BareLoop::huge_fault},
      {"munmap", nullptr, 500, many_pages, BareLoop::munmap, 64 * mebibyte},
      {"mprotect", nullptr, 500, many_pages, BareLoop::mprotect, 64 * mebibyte},
      {"brk", nullptr, 500, {}, BareLoop::brk},
      {"pipe", pipe_benchmark, 2'000},
      {"context-switch", context_switch_benchmark, 2'000},
      {"futex", futex_benchmark, 2'000},
      {"signal", signal_benchmark, 2'000},
      {"yield", yield_benchmark, 5'000},
      {"select", select_benchmark, 2'000, ten_descriptors},
      {"poll", poll_benchmark, 2'000, ten_descriptors},
      {"epoll", epoll_benchmark, 2'000, one_descriptor},
      {"io-uring", io_uring_benchmark, 2'000},
      {"unix", unix_benchmark, 1'000, one_buffered_message},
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

bool has_both_forms(std::string_view name) {
  return has_bare_form(name) && find_builtin(name).benchmark != nullptr;
}

std::vector<Parameter> Builtin::parameters() const {
  std::vector<Parameter> all(own_parameters.begin(), own_parameters.end());
  // Threads have one break between them.
  if (bare_loop != BareLoop::brk)
    all.push_back({"threads", Parameter::Kind::count, 1, BarePlan::most_workers});
  all.push_back({"processes", Parameter::Kind::count, 1, BarePlan::most_workers});
  all.push_back({"max_round", Parameter::Kind::count, 0, 1'000'000});
  return all;
}

Tuning Builtin::tuning(const Settings& given) const {
  const auto value = [&](std::string_view key) -> std::int64_t {
    for (const Parameter& parameter : parameters()) {
      if (parameter.name == key) return given.count(key).value_or(parameter.fallback);
    }
    return 0;
  };
  return {value("threads"),   value("size"),        value("interval"), value("priority"),
          value("processes"), value("descriptors"), value("depth"),    value("max_round")};
}

std::uint64_t Builtin::round_for(const Tuning& tuning) const {
  constexpr std::int64_t descriptors_per_round = 100'000;
  constexpr std::int64_t folders_per_round = 20'000;
  constexpr std::int64_t sleep_per_round_ns = 250'000'000;
  auto operations = static_cast<std::int64_t>(operations_per_round);
  if (tuning.size > 0) operations = std::min(operations, bytes_per_round / tuning.size);
  if (tuning.interval_ns > 0) operations = std::min(operations, sleep_per_round_ns / tuning.interval_ns);
  if (tuning.descriptors > 0) operations = std::min(operations, descriptors_per_round / tuning.descriptors);
  if (tuning.depth > 0) operations = std::min(operations, folders_per_round / tuning.depth);
  if (tuning.max_round > 0) operations = std::min(operations, tuning.max_round);
  return std::max(operations, 4 * tuning.workers());
}

}  // namespace tracegate
