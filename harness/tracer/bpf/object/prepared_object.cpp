#include "tracer/bpf/object/prepared_object.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>

#include <charconv>
#include <cstring>

#include "arch/architecture.h"
#include "sys/btf.h"
#include "tracer/bpf/programs.h"

namespace tracegate {
namespace {

using ObjectProgram = PreparedObject::Program;

[[noreturn]] void fail_name(const char* key, const char* kind, const std::string& name,
                            const Strings& known) {
  throw Error(fmt::format("{}: the object has no {} '{}'; {}", key, kind, name,
                          known.empty() ? "it has none at all" : suggest(name, known)));
}

std::vector<bpf_map*> maps_of(const bpf_object& object) {
  std::vector<bpf_map*> maps;
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, &object) {
    maps.push_back(map);
  }
  return maps;
}

void size_map(const bpf_object& object, const std::string& key, std::uint32_t size) {
  const std::string name = key.substr(0, key.rfind('.'));
  bpf_map* const map = bpf_object__find_map_by_name(&object, name.c_str());
  if (map == nullptr) {
    Strings known;
    for (const bpf_map* other : maps_of(object)) {
      if (!bpf_map__is_internal(other)) known.emplace_back(bpf_map__name(other));
    }
    fail_name("maps", "map", name, known);
  }
  const int result = key.ends_with(".max_entries") ? bpf_map__set_max_entries(map, size)
                     : key.ends_with(".key_size")  ? bpf_map__set_key_size(map, size)
                                                   : bpf_map__set_value_size(map, size);
  if (result != 0) throw Error(fmt::format("maps: cannot set {}: {}", key, bpf_error_text(-result)));
}

std::string bytes_of_number(const std::string& text, const BtfType& type, const std::string& name) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  const std::uint64_t bits = type.size() * 8;
  if (type.kind() != BtfType::Kind::integer || bits > 64)
    throw Error(fmt::format("constants: {} is a {}, and not a number", name, type.name()));
  if (bits < 64 && (number >= std::int64_t{1} << bits || number < -(std::int64_t{1} << (bits - 1))))
    throw Error(fmt::format("constants: {} does not fit {}, which is a {}", number, name, type.name()));
  return {reinterpret_cast<const char*>(&number), type.size()};
}

std::string bytes_of_constant(const std::string& value, const BtfType& type, const std::string& name) {
  const bool is_array = type.kind() == BtfType::Kind::array;
  std::string bytes;
  if (value.starts_with('"')) {
    if (!is_array || !type.target().is_character())
      throw Error(fmt::format("constants: {} is a {}, and not a string", name, type.name()));
    bytes = value.substr(1) + '\0';
  } else {
    for (const std::string& number : split(value, ","))
      bytes += bytes_of_number(number, is_array ? type.target() : type, name);
  }
  if (bytes.size() > type.size())
    throw Error(fmt::format("constants: the value is too long for {}, which is a {}", name, type.name()));
  bytes.resize(type.size());
  return bytes;
}

void set_constant(const bpf_object& object, const std::string& name, const std::string& value) {
  const btf* const types = bpf_object__btf(&object);
  if (types == nullptr) throw Error("constants: the object has no BTF; compile it with -g");
  Strings known;
  for (bpf_map* map : maps_of(object)) {
    if (!bpf_map__is_internal(map)) continue;
    const std::string map_name = bpf_map__name(map);
    // libbpf puts the object's name before that of a standard section.
    const int section = btf__find_by_name_kind(
        types, map_name.substr(map_name.starts_with('.') ? 0 : map_name.rfind('.')).c_str(),
        BTF_KIND_DATASEC);
    if (section <= 0) continue;
    for (const BtfType::Member& variable : BtfType(types, section).members()) {
      known.push_back(variable.name);
      std::size_t size = 0;
      const void* const initial = bpf_map__initial_value(map, &size);
      if (variable.name != name || initial == nullptr) continue;
      std::string all(static_cast<const char*>(initial), size);
      const std::string bytes = bytes_of_constant(value, variable.type, name);
      all.replace(variable.offset(), bytes.size(), bytes);
      if (bpf_map__set_initial_value(map, all.data(), all.size()) != 0) throw_bpf_error("cannot set " + name);
      return;
    }
  }
  fail_name("constants", "global variable", name, known);
}

// Patterns apply in turn. A list that starts by excluding starts from those that libbpf would load.
void choose(std::vector<ObjectProgram>& programs, const Strings& patterns, const Strings& names) {
  for (const std::string& pattern : patterns) {
    const bool excludes = pattern.starts_with('!');
    const std::string glob = pattern.substr(excludes ? 1 : 0);
    if (std::ranges::none_of(names, [&](const std::string& name) { return matches_glob(name, glob); }))
      fail_name("programs", "program", glob, names);
    for (const ObjectProgram& program : programs) {
      if (matches_glob(program.name, glob)) {
        bpf_program__set_autoload(program.handle, !excludes);
      } else if (!excludes && &pattern == &patterns.front()) {
        bpf_program__set_autoload(program.handle, false);
      }
    }
  }
  std::erase_if(programs, [&](const ObjectProgram& program) {
    if (bpf_program__autoload(program.handle) || patterns.empty()) return false;
    return !patterns[0].starts_with('!') || std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return matches_glob("!" + program.name, pattern);
    });
  });
}

// What the verifier must know of a place is set before loading.
void aim(const ObjectProgram& program) {
  bpf_prog_type type{};
  bpf_attach_type attach_type{};
  const std::string& place = program.places[0];
  const std::string kind = place.starts_with("perf_event/") ? "perf_event" : place;
  if (libbpf_prog_type_by_name(kind.c_str(), &type, &attach_type) != 0)
    throw Error(fmt::format("attach_to: '{}' is no place; write one like kprobe/vfs_read", place));
  if (bpf_program__type(program.handle) == BPF_PROG_TYPE_UNSPEC) bpf_program__set_type(program.handle, type);
  if (bpf_program__type(program.handle) != type) {
    throw Error(fmt::format("attach_to: {} has the section {}, and so cannot be attached to {}", program.name,
                            program.section, place));
  }
  bpf_program__set_expected_attach_type(program.handle, attach_type);
}

bool lacks_target(const ObjectProgram& program) {
  const bpf_prog_type type = bpf_program__type(program.handle);
  return (type == BPF_PROG_TYPE_TRACING || type == BPF_PROG_TYPE_LSM) && !contains(program.section, "/");
}

void check_section(ObjectProgram& program) {
  if (!bpf_program__autoload(program.handle)) {
    program.left_out = fmt::format(
        "was never verified, as its section starts with '?'\nname it in programs = [\"*\", \"{}\"]",
        program.name);
  } else if (!program.places.empty()) {
    aim(program);
  } else if (bpf_program__type(program.handle) == BPF_PROG_TYPE_UNSPEC) {
    throw Error(
        fmt::format("tracegate's libbpf, {}, is too old for the section '{}' of {}, or that is no section at "
                    "all; the kernel "
                    "was not asked\nrun the object's own loader with --agent, or leave the program out with "
                    "programs = [\"!{}\"]",
                    libbpf_version_string(), program.section, program.name, program.name));
  } else if (lacks_target(program) || bpf_program__type(program.handle) == BPF_PROG_TYPE_EXT) {
    bpf_program__set_autoload(program.handle, false);
    program.left_out = fmt::format(
        "was never verified, as its section, {0}, names no target\ngive one with attach_to = {{ {1} = "
        "\"{0}/NAME\" }}",
        program.section, program.name);
  }
}

// Whether it does more with its context than to hand it to a helper. Jumps are not followed.
bool reads_context(const bpf_program& program) {
  constexpr unsigned clobbered_by_calls = 0b11'1111;
  unsigned holders = 1U << BPF_REG_1;
  for (const bpf_insn& one : std::span(bpf_program__insns(&program), bpf_program__insn_cnt(&program))) {
    const bool from_context = (holders >> one.src_reg & 1) != 0;
    const unsigned target = 1U << one.dst_reg;
    const unsigned kind = BPF_CLASS(one.code);
    const bool is_addition = kind == BPF_ALU64 && BPF_OP(one.code) == BPF_ADD;
    if ((kind == BPF_LDX && from_context) ||
        (is_addition && ((holders & target) != 0 || (BPF_SRC(one.code) == BPF_X && from_context))))
      return true;
    if (one.code == (BPF_JMP | BPF_CALL)) {
      if (one.src_reg == BPF_PSEUDO_CALL && (holders & clobbered_by_calls) != 0) return true;
      holders &= ~clobbered_by_calls;
    } else if (one.code == (BPF_ALU64 | BPF_MOV | BPF_X) && from_context) {
      holders |= target;
    } else if (kind == BPF_ALU64 || kind == BPF_ALU || kind == BPF_LDX || one.code == (BPF_LD | BPF_DW)) {
      holders &= ~target;
    }
  }
  return false;
}

bool has_registers_of(const bpf_object& object, const Architecture& architecture) {
  const btf* const types = bpf_object__btf(&object);
  return types != nullptr &&
         std::ranges::any_of(architecture.calls.register_records, [&](const auto& record) {
           const int id = btf__find_by_name_kind(types, record.first.c_str(), BTF_KIND_STRUCT);
           return id > 0 && BtfType(types, id).member(record.second).has_value();
         });
}

// The kernel would let it read whichever registers lie at those offsets.
void check_registers(const bpf_object& object, const ObjectProgram& program) {
  const Architecture& own = native_architecture();
  if (!bpf_program__autoload(program.handle) || bpf_program__type(program.handle) != BPF_PROG_TYPE_KPROBE ||
      has_registers_of(object, own) || !reads_context(*program.handle))
    return;
  for (const Architecture* const other : architectures()) {
    if (!has_registers_of(object, *other)) continue;
    throw Error(
        fmt::format("{} reads the registers of {}, and this kernel is for {}\ncompile it with -D{}, and that "
                    "architecture's vmlinux.h or headers",
                    program.name, other->name, own.name, own.calls.bpf_target));
  }
}

}  // namespace

void PreparedObject::require_native_registers() const {
  for (const ObjectProgram& program : programs) check_registers(*object, program);
}

Strings PreparedObject::constants() const {
  const btf* const types = bpf_object__btf(object.get());
  const int section = types != nullptr ? btf__find_by_name_kind(types, ".rodata", BTF_KIND_DATASEC) : 0;
  Strings names;
  for (const BtfType::Member& variable :
       section > 0 ? BtfType(types, section).members() : std::vector<BtfType::Member>()) {
    // A function's own have its name and a dot before theirs.
    if (!contains(variable.name, ".")) names.push_back(variable.name);
  }
  return names;
}

Strings places_in_object(const std::string& path, const Settings& settings) {
  collect_bpf_messages();
  const BpfObject object(bpf_object__open_file(path.c_str(), nullptr));
  Strings places;
  if (!object) return places;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object.get()) {
    places.emplace_back(bpf_program__section_name(program));
  }
  Strings entries = settings.texts("attach_to");
  std::ranges::copy_if(settings.texts("by_kernel"), std::back_inserter(entries),
                       [](const std::string& entry) { return contains(entry, "\tattach_to\t"); });
  for (const std::string& entry : entries) places.push_back(entry.substr(entry.rfind('=') + 1));
  return places;
}

PreparedObject::PreparedObject(const std::string& path, const ObjectSetup& setup) {
  collect_bpf_messages();
  object.reset(bpf_object__open_file(path.c_str(), nullptr));
  if (!object) throw BpfRefused({last_libbpf_refusal("open")});
  // A pinned map would outlive the run, or be shared with a production copy of the program.
  for (bpf_map* map : maps_of(*object)) bpf_map__set_pin_path(map, nullptr);
  for (const auto& [key, size] : setup.maps)
    size_map(*object, key, static_cast<std::uint32_t>(parse_unsigned(size).value()));
  for (const auto& [name, value] : setup.constants) set_constant(*object, name, value);

  Strings names;
  bpf_program* handle = nullptr;
  bpf_object__for_each_program(handle, object.get()) {
    const std::string& name = names.emplace_back(bpf_program__name(handle));
    programs.push_back({handle, name, bpf_program__section_name(handle), setup.places_of(name)});
  }
  for (const auto& [name, place] : setup.attach_to) {
    if (!is_one_of(name, names)) fail_name("attach_to", "program", name, names);
  }
  choose(programs, setup.programs, names);
  for (ObjectProgram& program : programs) {
    if (setup.programs.empty() && !program.places.empty()) bpf_program__set_autoload(program.handle, true);
    check_section(program);
  }
}

}  // namespace tracegate
