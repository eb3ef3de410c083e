#include "agent/memory/slab_objects.h"

#include "arch/native.h"
#include "base/files.h"

namespace tracegate {

std::uint64_t slab_attribute(const std::string& cache, const char* attribute) {
  const std::optional<std::string> text = try_read_file(fs::path("/sys/kernel/slab") / cache / attribute);
  return parse_unsigned(trim(text.value_or(""))).value_or(0);
}

std::string names_of_merged(const std::string& cache) {
  constexpr std::size_t most_named = 4;
  const fs::path folder = "/sys/kernel/slab";
  std::error_code no_link;
  const fs::path target = fs::read_symlink(folder / cache, no_link);
  if (no_link) return cache;
  Strings names;
  for (const fs::path& entry : list_folder(folder)) {
    if (fs::read_symlink(entry, no_link) == target) names.push_back(entry.filename());
  }
  if (names.size() > most_named) names = {cache, std::to_string(names.size() - 1) + " more"};
  return join(names, "|");
}

SlabObjects::SlabObjects(const KernelMemory& memory, KernelSymbols& symbols) : memory_(memory) {
  constexpr std::size_t most_caches = 4096;
  const std::uint64_t head = symbols.address_of("slab_caches").value_or(0);
  for (std::uint64_t links = memory.word(head); links != head && links != 0 && names_.size() < most_caches;) {
    const std::vector<std::uint64_t> words = memory.words(links - sizeof(std::uint64_t), 2);
    if (!names_.emplace(links, words[0]).second) break;
    links = words[1];
  }
}

std::string SlabObjects::cache_at(std::uint64_t address) const {
  constexpr std::uint64_t farthest_links = 192;
  const auto cache = names_.upper_bound(address);
  if (address % sizeof address != 0 || cache == names_.end() || cache->first - address > farthest_links)
    return "";
  const std::string text = memory_.read(cache->second, 64);
  return text.substr(0, text.find('\0'));
}

std::optional<SlabObject> SlabObjects::at(std::uint64_t address) const {
  constexpr unsigned largest_order = 5;
  const KernelMemory::Layout& layout = memory_.layout();
  if (address - layout.direct_map >= layout.size) return std::nullopt;
  // A slab starts on a multiple of its size.
  for (unsigned order = 0; order <= largest_order; ++order) {
    const std::uint64_t slab = address & -(native::page_size << order);
    const std::uint64_t page = (slab - layout.direct_map) / native::page_size;
    for (const std::uint64_t word :
         memory_.words(layout.page_array + page * KernelMemory::page_record_size, 4)) {
      const std::string cache = cache_at(word);
      if (cache.empty()) continue;
      const std::uint64_t size = slab_attribute(cache, "slab_size");
      if (size == 0 || slab_attribute(cache, "order") < order) return std::nullopt;
      return SlabObject{cache, address - (address - slab) % size, size, slab_attribute(cache, "aliases") > 0};
    }
  }
  return std::nullopt;
}

}  // namespace tracegate
