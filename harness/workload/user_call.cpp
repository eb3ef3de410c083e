#include <sys/sdt.h>

#include "workload/builtins.h"
#include "workload/driver.h"

// Probes find it by this name, or by the USDT marker tracegate:user_call.
extern "C" [[gnu::noinline]] std::uint64_t tracegate_user_call(std::uint64_t value) {
  STAP_PROBE1(tracegate, user_call, value);
  return value * 3 + 1;
}

namespace tracegate {

void user_call_benchmark(benchmark::State& state, Driver& driver) {
  std::uint64_t value = 0;
  driver.repeat(state, [&value] { value = tracegate_user_call(value); });
}

}  // namespace tracegate
