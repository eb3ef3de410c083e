// attach_all SCENARIO: attaches all its tracers to this process at once, calls getppid 100 times, and prints
// what each saw. It fails if detaching them leaves the tracing state other than it was.

#include <fmt/format.h>
#include <unistd.h>

#include "scenario/scenario.h"
#include "sys/mailbox.h"
#include "tracer/tracer.h"

extern "C" [[gnu::noinline]] void ask_for_parent() {
  getppid();
}

namespace tracegate {
namespace {

std::map<std::string, std::string> tracing_state() {
  const fs::path top = "/sys/kernel/tracing";
  std::vector<fs::path> files;
  for (const std::string& name :
       split("dynamic_events current_tracer tracing_on tracing_thresh trace_clock set_ftrace_filter "
             "set_ftrace_notrace set_ftrace_pid set_event enabled_functions function_profile_enabled "
             "stack_max_size stack_trace_filter /proc/sys/kernel/stack_tracer_enabled "
             "/sys/block/ram0/trace/enable")) {
    files.push_back(top / name);
  }
  for (const char* folder : {"instances", "options", "osnoise", "hwlat_detector"}) {
    for (const fs::path& file : list_folder(top / folder)) files.push_back(file);
  }
  std::map<std::string, std::string> state;
  for (const fs::path& file : files) state[file] = try_read_file(file).value_or("");
  return state;
}

void observe(const Scenario& scenario) {
  KernelSymbols symbols(mailbox::symbols_file);
  Strings warnings;
  const std::span specs = std::span(scenario.tracers).subspan(1);
  std::vector<std::unique_ptr<Tracer>> tracers;
  for (const TracerSpec& spec : specs) {
    tracers.push_back(find_tracer_type(spec.type).attach(
        {spec.settings, getpid(), std::nullopt, symbols, warnings, true, fs::canonical("/proc/self/exe")}));
  }
  for (const auto& tracer : tracers) tracer->start();
  for (int call = 0; call < 100; ++call) ask_for_parent();
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const Observation observation = tracers[i]->stop();
    fmt::print("{} saw {} and lost {}\n", specs[i].name, observation.seen, observation.lost);
  }
  while (!tracers.empty()) tracers.pop_back();
}

int run(const fs::path& file) {
  Vocabulary vocabulary;
  for (const TracerType& type : tracer_types()) vocabulary.tracers.push_back(type.schema);
  auto before = tracing_state();
  observe(load_scenarios({file}, vocabulary).front());
  int status = 0;
  for (const auto& [name, now] : tracing_state()) {
    if (before.contains(name) && before[name] == now) continue;
    fmt::print(stderr, "{} was '{}' and is '{}'\n", name, before[name], now);
    status = 1;
  }
  return status;
}

}  // namespace
}  // namespace tracegate

int main(int argc, char** argv) {
  try {
    return argc == 2 ? tracegate::run(argv[1]) : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
