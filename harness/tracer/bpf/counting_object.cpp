#include "tracer/bpf/counting_object.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>

#include <cstring>

#include "base/error.h"

namespace tracegate {

std::span<const unsigned char> CountingObject::bytes() {
  // libelf reads the headers in place. Clang cannot deduce a std::array from so many elements.
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  alignas(8) static constexpr unsigned char object[] = {
#include <count.bpf.inc>
  };
  return object;
}

CountingObject::CountingObject() {
  const bpf_object_open_opts options{.sz = sizeof options, .object_name = "count_bpf"};
  object_.reset(bpf_object__open_mem(bytes().data(), bytes().size(), &options));
  if (!object_) throw_bpf_error("cannot open the counting program");
}

bpf_program* CountingObject::program(const char* name) const {
  bpf_program* const found = bpf_object__find_program_by_name(get(), name);
  if (found == nullptr) throw Error(fmt::format("the counting object has no program '{}'", name));
  return found;
}

bpf_map* CountingObject::map(const char* name) const {
  bpf_map* const found = bpf_object__find_map_by_name(get(), name);
  if (found == nullptr) throw Error(fmt::format("the counting object has no map '{}'", name));
  return found;
}

// The contents of .bss, all zero but for one element of one variable. The BTF says where the compiler put it.
template <typename Value>
std::string CountingObject::variables_with(std::string_view name, std::size_t index, Value value) const {
  const btf* const types = bpf_object__btf(get());
  const btf_type* const section = btf__type_by_id(
      types,
      checked(btf__find_by_name_kind(types, ".bss", BTF_KIND_DATASEC), "cannot find the BPF variables"));
  for (const btf_var_secinfo& variable : std::span(btf_var_secinfos(section), btf_vlen(section))) {
    if (name != btf__name_by_offset(types, btf__type_by_id(types, variable.type)->name_off)) continue;
    if (index >= variable.size / sizeof value) break;
    std::string contents(bpf_map__value_size(map(".bss")), '\0');
    std::memcpy(&contents[variable.offset + index * sizeof value], &value, sizeof value);
    return contents;
  }
  throw Error(fmt::format("the counting object has no variable '{}[{}]'", name, index));
}

void CountingObject::watch_only(unsigned kernel_pid) {
  // This is the only constant. libbpf would refuse the value if the section held more.
  const int only_members = 1;
  const std::string variables = variables_with("members", kernel_pid / 64, __u64{1} << kernel_pid % 64);
  if (bpf_map__set_initial_value(map(".rodata"), &only_members, sizeof only_members) != 0 ||
      bpf_map__set_initial_value(map(".bss"), variables.data(), variables.size()) != 0) {
    throw_bpf_error("cannot tell the counting program which process to watch");
  }
}

void CountingObject::load() {
  if (bpf_object__load(get()) != 0) throw_bpf_error("cannot load the counting program");
}

void CountingObject::leave_out(pid_t reader) {
  const __u32 key = 0;
  const std::string variables = variables_with("reader_tgid", 0, static_cast<__u32>(reader));
  checked(bpf_map__update_elem(map(".bss"), &key, sizeof key, variables.data(), variables.size(), BPF_ANY),
          "cannot tell the counting program which process is the reader");
}

}  // namespace tracegate
