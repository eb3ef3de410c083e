#include "agent/flood.h"

#include <sys/stat.h>

#include <cstdlib>

#include "base/error.h"
#include "base/run_token.h"

namespace tracegate {

Deadline next_flood_check() {
  static const bool is_live = std::getenv(run_variable) != nullptr;
  return is_live ? Deadline(std::chrono::milliseconds(100)) : Deadline();
}

void check_for_flood(const std::vector<int>& files) {
  constexpr off_t limit = off_t{256} << 20;
  for (const int file : files) {
    if (struct stat info{}; file >= 0 && fstat(file, &info) == 0 && info.st_size > limit)
      throw Error("a program has printed more than the limit of 256 MiB; send its output to /dev/null");
  }
}

}  // namespace tracegate
