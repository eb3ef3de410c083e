// tracegate-speed-up.so: makes a command's time pass faster, so that one that runs for seconds is soon over.
//
// The guest's own clock cannot do this: with fewer instructions to a second, timer ticks would be most of the
// cost. The library is preloaded into other people's programs, so it is bound to no version of libc.

#include <dlfcn.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr std::int64_t second_ns = 1'000'000'000;

std::int64_t factor = 1;
// When the program started, on each clock that tells the time. Those of CPU time stay at 0, and true.
// NOLINTNEXTLINE(modernize-avoid-c-arrays): a hardened std::array calls into its library
std::int64_t starts[CLOCK_BOOTTIME + 1];

// The function that ours stands in for.
template <auto Ours>
decltype(Ours) libc(const char* name) {
  static decltype(Ours) next = nullptr;
  if (next == nullptr) next = reinterpret_cast<decltype(Ours)>(dlsym(RTLD_NEXT, name));
  return next;
}

std::int64_t to_ns(const timespec& time) {
  return time.tv_sec * second_ns + time.tv_nsec;
}

timespec to_timespec(std::int64_t ns) {
  return {ns / second_ns, ns % second_ns};
}

std::int64_t start_of(clockid_t clock) {
  return clock >= 0 && clock <= CLOCK_BOOTTIME ? starts[clock] : 0;
}

// Rounded up, since a timer of no length is a timer turned off.
timeval shortened(const timeval& time) {
  const std::int64_t us = (time.tv_sec * 1'000'000 + time.tv_usec + factor - 1) / factor;
  return {us / 1'000'000, us % 1'000'000};
}

[[gnu::constructor]] void start() {
  if (const char* const text = std::getenv("TRACEGATE_SPEED_UP")) {
    factor = 0;
    for (const char* digit = text; *digit >= '0' && *digit <= '9'; ++digit)
      factor = 10 * factor + *digit - '0';
    factor = factor > 0 ? factor : 1;
  }
  for (clockid_t clock = 0; clock <= CLOCK_BOOTTIME; ++clock) {
    timespec now{};
    if (clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID &&
        libc<clock_gettime>("clock_gettime")(clock, &now) == 0)
      starts[clock] = to_ns(now);
  }
  // libc loads this at the first pthread_cancel. By then a benchmark has taken its count, and its workers
  // would go on, uncounted, through each wait for the other CPUs that loading takes.
  dlopen("libgcc_s.so.1", RTLD_NOW);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" {

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const int result = libc<clock_gettime>("clock_gettime")(clock, now);
  if (const std::int64_t from = start_of(clock); result == 0 && from != 0)
    *now = to_timespec(from + (to_ns(*now) - from) * factor);
  return result;
}

int gettimeofday(timeval* now, void* /*zone*/) noexcept {
  timespec precise{};
  clock_gettime(CLOCK_REALTIME, &precise);
  *now = {precise.tv_sec, precise.tv_nsec / 1000};
  return 0;
}

time_t time(time_t* now) noexcept {
  timespec precise{};
  clock_gettime(CLOCK_REALTIME, &precise);
  if (now != nullptr) *now = precise.tv_sec;
  return precise.tv_sec;
}

int clock_nanosleep(clockid_t clock, int flags, const timespec* asked, timespec* left) {
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
  const std::int64_t from = is_absolute ? start_of(clock) : 0;
  const timespec real = to_timespec(from + (to_ns(*asked) - from + factor - 1) / factor);
  const int result = libc<clock_nanosleep>("clock_nanosleep")(clock, flags, &real, left);
  if (result != 0 && left != nullptr && !is_absolute) *left = to_timespec(to_ns(*left) * factor);
  return result;
}

int nanosleep(const timespec* asked, timespec* left) {
  const timespec real = to_timespec((to_ns(*asked) + factor - 1) / factor);
  const int result = libc<nanosleep>("nanosleep")(&real, left);
  if (result != 0 && left != nullptr) *left = to_timespec(to_ns(*left) * factor);
  return result;
}

unsigned sleep(unsigned seconds) {
  timespec left{seconds, 0};
  return nanosleep(&left, &left) == 0 ? 0 : static_cast<unsigned>(left.tv_sec);
}

int usleep(useconds_t us) {
  const timespec asked = to_timespec(std::int64_t{us} * 1000);
  return nanosleep(&asked, nullptr);
}

int setitimer(int which, const itimerval* asked, itimerval* old) noexcept {
  const itimerval real{shortened(asked->it_interval), shortened(asked->it_value)};
  return libc<setitimer>("setitimer")(which, &real, old);
}

unsigned alarm(unsigned seconds) noexcept {
  const itimerval asked{{}, {seconds, 0}};
  itimerval old{};
  setitimer(ITIMER_REAL, &asked, &old);
  return static_cast<unsigned>((old.it_value.tv_sec * 1'000'000 + old.it_value.tv_usec) * factor / 1'000'000);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
