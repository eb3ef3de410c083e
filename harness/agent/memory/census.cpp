#include "agent/memory/census.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "arch/native.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "model/resources.h"

namespace tracegate {
namespace {

void ask_kernel(const fs::path& file, std::string_view value) {
  const Fd control(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  // A refusal only leaves more to be counted, and alike each time.
  [[maybe_unused]] const ssize_t written = write(control.get(), value.data(), value.size());
}

std::int64_t count_in(const std::string& word) {
  return static_cast<std::int64_t>(parse_unsigned(word).value_or(0));
}

// Those in use, other than as slabs. Each CPU has a list of free pages, which does not count as free.
std::int64_t pages_in_use() {
  ask_kernel("/proc/sys/vm/stat_refresh", "1");
  const Strings words = split(read_file("/proc/zoneinfo"));
  std::int64_t used = 0;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (is_one_of(words[i], {"nr_free_pages", "count:", "nr_slab_reclaimable", "nr_slab_unreclaimable"}))
      used -= count_in(words[i + 1]);
  }
  return used;
}

}  // namespace

Census count_slabs() {
  Census census;
  for (const std::string& line : split(try_read_file("/proc/slabinfo").value_or(""), "\n")) {
    const Strings words = split(line);
    if (words.size() > 3 && count_in(words[3]) > 0)
      census[words[0]] = {count_in(words[1]), count_in(words[3])};
  }
  return census;
}

Census take_census() {
  // kfree_rcu() waits five seconds for a batch to fill, and then for a grace period.
  constexpr std::chrono::seconds longest_delay(7);
  sync();
  ask_kernel("/proc/sys/vm/drop_caches", "3");
  std::this_thread::sleep_for(longest_delay);
  for (const auto& [cache, count] : count_slabs())
    ask_kernel(fs::path("/sys/kernel/slab") / cache / "shrink", "1");
  Census census = count_slabs();
  census[pages_pool] = {pages_in_use(), native::page_size};
  return census;
}

}  // namespace tracegate
