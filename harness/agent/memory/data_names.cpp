#include "agent/memory/data_names.h"

#include <bit>

#include "agent/memory/slab_objects.h"
#include "arch/native.h"
#include "base/files.h"
#include "sys/bpf_maps.h"
#include "sys/machine.h"

namespace tracegate {
namespace {

bool is_lock_type(const BtfType& type) {
  return is_one_of(type.tag(), {"spinlock", "raw_spinlock", "qspinlock", "qrwlock", "rqspinlock", "lockref",
                                "mutex", "rt_mutex", "rw_semaphore", "bpf_spin_lock"}) ||
         is_one_of(type.name(), {"rwlock_t", "seqlock_t"});
}

// Adds the path to the member at `offset`, down to a lock or to what is no larger than a word.
void add_member(DataName& name, BtfType type, std::uint64_t offset) {
  std::string path;
  while (offset < type.size() && !is_lock_type(type) &&
         (path.empty() || type.size() > sizeof(std::uint64_t))) {
    if (const std::uint64_t step = type.kind() == BtfType::Kind::array ? type.target().size() : 0; step > 0) {
      path += "[" + std::to_string(offset / step) + "]";
      offset %= step;
      type = type.target();
      continue;
    }
    const std::vector<BtfType::Member> members = type.members();
    const auto member = std::ranges::find_if(
        members, [&](const BtfType::Member& one) { return offset - one.offset() < one.type.size(); });
    if (member == members.end()) break;
    path += (path.empty() ? "" : ".") + member->name;
    offset -= member->offset();
    type = member->type;
  }
  name.is_lock |= is_lock_type(type);
  if (!path.empty()) add_once(name.members, path);
}

// `bytes` is a mask of those from `offset` on.
DataName named(std::string data, std::uint64_t offset, std::uint64_t bytes,
               const std::optional<BtfType>& type) {
  DataName name{std::move(data), offset};
  for (; type && bytes != 0; bytes &= bytes - 1) add_member(name, *type, offset + std::countr_zero(bytes));
  return name;
}

class DataNamer {
 public:
  explicit DataNamer(KernelSymbols& symbols)
      : symbols_(symbols), types_(Btf::parse(try_read_file("/sys/kernel/btf/vmlinux").value_or(""))) {
    if (!KernelMemory::is_readable()) return;
    slabs_.emplace(memory_.emplace(), symbols);
    per_cpu_start_ = symbols.address_of("__per_cpu_start").value_or(0);
    per_cpu_end_ = symbols.address_of("__per_cpu_end").value_or(0);
    per_cpu_offsets_ =
        memory_->words(symbols.address_of("__per_cpu_offset").value_or(0), online_cpus().size());
    node_ = memory_->word(symbols.address_of("node_data").value_or(0));
    maps_ = placed_bpf_maps();
  }

  DataName name(const LineBytes& line, bool only_variables) {
    const int first = std::countr_zero(line.mask | std::uint64_t{1} << 63);
    const std::uint64_t address = line.address + first;
    const std::uint64_t bytes = line.mask >> first;
    if (const auto variable = variable_at(address, bytes)) return *variable;
    if (only_variables) return {"kernel memory"};
    for (const std::uint64_t offset : per_cpu_offsets_) {
      const bool is_inside = address - offset >= per_cpu_start_ && address - offset < per_cpu_end_;
      if (const auto place = is_inside ? symbols_.place_of(address - offset) : std::nullopt)
        return named("per-CPU " + place->name, place->offset, bytes, type_of_variable(place->name));
    }
    if (!memory_) return {"kernel memory"};
    constexpr std::uint64_t page_record_size = KernelMemory::page_record_size;
    const KernelMemory::Layout& ram = memory_->layout();
    if (address - ram.page_array < ram.size / native::page_size * page_record_size)
      return named("struct page", address % page_record_size, bytes, record("page"));

    const std::optional<SlabObject> object = slabs_ ? slabs_->at(address) : std::nullopt;
    if (const PlacedMap* const map = map_at(address, object)) return in_map(*map, address, bytes);
    if (object) {
      return named("slab cache " + (object->is_merged ? merged_name(object->cache) : object->cache),
                   address - object->address, bytes, type_of(*object));
    }
    if (const auto node = record("pglist_data"); node && address - node_ < node->size())
      return named("pglist_data", address - node_, bytes, node);
    return {address - ram.direct_map < ram.size ? "a page" : "vmalloc memory"};
  }

 private:
  std::optional<BtfType> record(const std::string& tag) {
    if (!records_.contains(tag)) records_[tag] = types_ ? types_->record(tag) : std::nullopt;
    return records_[tag];
  }

  const std::string& merged_name(const std::string& cache) {
    if (!merged_names_.contains(cache)) merged_names_[cache] = names_of_merged(cache);
    return merged_names_[cache];
  }

  std::optional<BtfType> type_of_variable(const std::string& name) {
    if (name == "contig_page_data") return record("pglist_data");
    return types_ ? types_->variable(name) : std::nullopt;
  }

  // In false sharing the line holds several.
  std::optional<DataName> variable_at(std::uint64_t address, std::uint64_t bytes) {
    const std::optional<SymbolPlace> place = symbols_.place_of(address);
    // Below the kernel's image lie only the per-CPU symbols, which count from 0 before Linux 6.15.
    if (!place || place->offset > std::uint64_t{1} << 30) return std::nullopt;
    Strings variables;
    for (std::uint64_t rest = bytes; rest != 0; rest &= rest - 1)
      add_once(variables, symbols_.place_of(address + std::countr_zero(rest)).value_or(*place).name);
    return named(join(variables, ", "), place->offset, bytes,
                 variables.size() > 1 ? std::nullopt : type_of_variable(place->name));
  }

  // Most caches are named after their type.
  std::optional<BtfType> type_of(const SlabObject& object) {
    static const std::map<std::string, std::string> others{{"filp", "file"},
                                                           {"mnt_cache", "mount"},
                                                           {"TCP", "tcp_sock"},
                                                           {"UDP", "udp_sock"},
                                                           {"UNIX", "unix_sock"},
                                                           {"UNIX-STREAM", "unix_sock"},
                                                           {"sock_inode_cache", "socket_alloc"},
                                                           {"skbuff_head_cache", "sk_buff"},
                                                           {"file_lock_ctx", "file_lock_context"},
                                                           {"radix_tree_node", "xa_node"}};
    if (object.is_merged) return std::nullopt;
    const std::string stem = others.contains(object.cache)
                                 ? others.at(object.cache)
                                 : replace_all(replace_all(object.cache, "_cache", ""), "_jar", "");
    for (const char* const ending : {"", "_struct", "_info"}) {
      const std::optional<BtfType> type = record(stem + ending);
      if (type && type->size() <= object.size) return type;
    }
    return std::nullopt;
  }

  // A map's own record points to its buckets, elements or ring. Its smaller targets, such as its cgroup's
  // account, are shared with others.
  const PlacedMap* map_at(std::uint64_t address, const std::optional<SlabObject>& object) const {
    constexpr std::uint64_t record_size = 1024;
    constexpr std::uint64_t smallest_part = 128;
    const PlacedMap* nearest = nullptr;
    std::uint64_t least = UINT64_MAX;
    for (const PlacedMap& map : maps_) {
      if (object && object->holds(map.address)) return &map;
      const std::optional<SlabObject> own = slabs_.value().at(map.address);
      std::vector<std::uint64_t> starts = memory_.value().words(
          map.address, std::min(record_size, own ? own->size : record_size) / sizeof address);
      starts.push_back(map.address);
      for (const std::uint64_t start : starts) {
        if (object && object->size >= smallest_part && start == object->address) return &map;
        if (object || address - start >= std::min(least, map.memory + native::page_size)) continue;
        least = address - start;
        nearest = &map;
      }
    }
    return nearest;
  }

  static DataName in_map(const PlacedMap& map, std::uint64_t address, std::uint64_t bytes) {
    std::string data = "BPF map " + map.name;
    if (map.first_value == 0 || address < map.first_value) return {data};
    return named(std::move(data), (address - map.first_value) % map.value_size, bytes,
                 map.types && map.value_type != 0 ? map.types->type(map.value_type) : std::nullopt);
  }

  KernelSymbols& symbols_;
  std::optional<Btf> types_;
  std::map<std::string, std::optional<BtfType>> records_;  // each search goes through all types
  std::map<std::string, std::string> merged_names_;
  std::optional<KernelMemory> memory_;
  std::optional<SlabObjects> slabs_;
  std::uint64_t per_cpu_start_ = 0;
  std::uint64_t per_cpu_end_ = 0;
  std::vector<std::uint64_t> per_cpu_offsets_;
  std::uint64_t node_ = 0;
  std::vector<PlacedMap> maps_;
};

}  // namespace

std::vector<DataName> name_data(std::span<const LineBytes> lines, KernelSymbols& symbols) {
  if (lines.empty()) return {};
  DataNamer namer(symbols);
  std::vector<DataName> names;
  // The hottest come first. Anything but a variable takes long to name.
  constexpr std::size_t most_searched = 200;
  for (const LineBytes& line : lines) names.push_back(namer.name(line, names.size() >= most_searched));
  return names;
}

}  // namespace tracegate
