#include <array>

#include "arch/architecture.h"

namespace tracegate {

std::span<const Architecture* const> architectures() {
  static const std::array all{&x86_64_architecture(), &arm64_architecture()};
  return all;
}

const Architecture& native_architecture() {
#ifdef __aarch64__
  return arm64_architecture();
#else
  return x86_64_architecture();
#endif
}

const Architecture* find_architecture(std::string_view name) {
  for (const Architecture* const one : architectures()) {
    if (is_one_of(name, {one->name, one->uname, one->debian, one->boot.make_arch})) return one;
  }
  return nullptr;
}

const Architecture* architecture_of_elf(std::uint16_t machine) {
  const auto found = std::ranges::find(architectures(), machine, &Architecture::elf_machine);
  return found == architectures().end() ? nullptr : *found;
}

const Architecture* other_architecture_in(std::string_view text, const Architecture& own) {
  for (const Architecture* const one : architectures()) {
    if (one != &own &&
        (contains(text, "/lib/" + one->triplet + "/") || text.starts_with(one->calls.syscall_prefix)))
      return one;
  }
  return nullptr;
}

std::string architecture_names() {
  Strings names;
  for (const Architecture* const one : architectures()) names.push_back(one->name);
  return join(names, " or ");
}

}  // namespace tracegate
