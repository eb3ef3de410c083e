#include "base/hash.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <memory>

#include "base/fd.h"

namespace tracegate {

std::string hash_text(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string hash_file(const std::string& path) {
  const Fd file = Fd::open(path, O_RDONLY);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset(state.get());
  for (std::string part; !(part = read_some(file.get(), path)).empty();) {
    XXH3_64bits_update(state.get(), part.data(), part.size());
  }
  return fmt::format("{:016x}", XXH3_64bits_digest(state.get()));
}

}  // namespace tracegate
