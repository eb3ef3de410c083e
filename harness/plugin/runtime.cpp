// All that the plugin needs of libstdc++. The host's QEMU loads the plugin, and the relocatable archive
// cannot know which C and C++ libraries that has. So the plugin asks only for the oldest functions of the C
// library. No exception could pass through QEMU, so what would throw aborts.

#include <cstdlib>
#include <new>

// NOLINTBEGIN(bugprone-std-namespace-modification,readability-identifier-naming): they are the libraries'
void* operator new(std::size_t size) {
  void* const block = std::malloc(size == 0 ? 1 : size);
  if (block == nullptr) std::abort();
  return block;
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, static_cast<std::size_t>(alignment), size) != 0) std::abort();
  return block;
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}

namespace std {
void __throw_bad_alloc() {
  abort();
}

void __throw_bad_array_new_length() {
  abort();
}

void __throw_length_error(const char* /*what*/) {
  abort();
}

void __throw_logic_error(const char* /*what*/) {
  abort();
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
void __throw_out_of_range_fmt(const char* /*format*/, ...) {
  abort();
}
}  // namespace std
// NOLINTEND(bugprone-std-namespace-modification,readability-identifier-naming)
