#include "sys/bpf_maps.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include <array>

#include "base/fd.h"
#include "base/files.h"
#include "sys/bpf_code.h"

namespace tracegate {
namespace {

using MapAddresses = std::array<std::uint64_t, 2>;

// The kernel tells nobody a map's address, but a program can store it. `answer` is an array of one
// MapAddresses.
MapAddresses addresses_of(const Fd& map, bool is_array, const Fd& answer) {
  constexpr std::uint8_t load = BPF_LD | BPF_IMM | BPF_DW;
  constexpr std::uint8_t store = BPF_STX | BPF_MEM | BPF_DW;
  BpfCode code{{load, BPF_REG_6, BPF_PSEUDO_MAP_VALUE, 0, answer.get()},
               {},
               {load, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map.get()},
               {},
               {store, BPF_REG_6, BPF_REG_1, 0, 0}};
  if (is_array) {
    append(code, {{BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -8, 0},
                  {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0},
                  {BPF_ALU64 | BPF_ADD, BPF_REG_2, 0, 0, -8},
                  {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_elem},
                  {store, BPF_REG_6, BPF_REG_0, sizeof(std::uint64_t), 0}});
  }
  append(code, {{BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}});
  // Raw tracepoints' programs are the simplest that can be run by hand, and may use a tracer's maps.
  const Fd program(
      bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "GPL", code.data(), code.size(), nullptr));
  bpf_test_run_opts run{.sz = sizeof run};
  const std::uint32_t key = 0;
  MapAddresses addresses{};
  if (bpf_map_update_elem(answer.get(), &key, addresses.data(), BPF_ANY) == 0 && program &&
      bpf_prog_test_run_opts(program.get(), &run) == 0)
    bpf_map_lookup_elem(answer.get(), &key, addresses.data());
  return addresses;
}

std::uint64_t memory_of(const Fd& map) {
  const Strings words = split(try_read_file("/proc/self/fdinfo/" + std::to_string(map.get())).value_or(""));
  const auto label = std::ranges::find(words, "memlock:");
  return words.end() - label > 1 ? parse_unsigned(label[1]).value_or(0) : 0;
}

std::optional<Btf> types_with_id(std::uint32_t id) {
  const std::unique_ptr<btf, decltype(&btf__free)> types(id == 0 ? nullptr : btf__load_from_kernel_by_id(id),
                                                         btf__free);
  if (!types) return std::nullopt;
  std::uint32_t size = 0;
  const void* const data = btf__raw_data(types.get(), &size);
  return Btf::parse({static_cast<const char*>(data), size});
}

}  // namespace

std::vector<PlacedMap> placed_bpf_maps() {
  std::vector<Fd> maps;
  for (std::uint32_t id = 0; bpf_map_get_next_id(id, &id) == 0;) maps.emplace_back(bpf_map_get_fd_by_id(id));
  if (maps.empty()) return {};
  const Fd answer(
      bpf_map_create(BPF_MAP_TYPE_ARRAY, nullptr, sizeof(std::uint32_t), sizeof(MapAddresses), 1, nullptr));
  std::vector<PlacedMap> placed;
  for (const Fd& map : maps) {
    bpf_map_info info{};
    std::uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(map.get(), &info, &size) != 0) continue;
    const auto [address, first_value] = addresses_of(map, info.type == BPF_MAP_TYPE_ARRAY, answer);
    if (address == 0) continue;
    placed.push_back({info.name, address, memory_of(map), first_value,
                      (std::uint64_t{info.value_size} + 7) / 8 * 8, types_with_id(info.btf_id),
                      info.btf_value_type_id});
  }
  return placed;
}

}  // namespace tracegate
