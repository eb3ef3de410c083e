#include "cli/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "kernel/download/url.h"
#include "kernel/fleet.h"
#include "machine/profile_file.h"
#include "model/names.h"
#include "run/matrix.h"
#include "scenario/scenario.h"
#include "sys/machine.h"
#include "tracer/tracer.h"
#include "workload/builtins.h"

namespace tracegate {
namespace {

KernelChoice choose_kernel(const KernelSpec& spec, const Strings& parameters, const Options& options) {
  KernelChoice choice{spec};
  const bool is_guest = choice.spec.is_guest();
  if (is_guest) choice.spec.parameters = trim(join(parameters, " "));
  choice.clock = parse_enum<Clock>(options.clock).value_or(is_guest ? Clock::instructions : Clock::wall);
  if (choice.clock == Clock::instructions && !is_guest) {
    throw InputError("--clock instructions needs a guest, such as --kernel debian:6.12");
  }
  return choice;
}

KernelChoice choose_reference(const Options& options, std::vector<KernelChoice>& tested) {
  if (tested.size() != 1) throw InputError("--against gates exactly one --kernel");
  const std::vector<KernelSpec> specs = parse_kernel_specs(options.against);
  if (specs.size() != 1)
    throw InputError(fmt::format("--against takes one kernel, and {} has {}", options.against, specs.size()));
  KernelChoice reference = choose_kernel(specs[0], options.against_append, options);
  reference.is_reference = true;
  if (!reference.spec.is_guest() && !options.against_append.empty()) {
    throw InputError("--against-append needs a guest: the host's parameters cannot be changed");
  }
  if (reference.spec.is_guest() != tested[0].spec.is_guest()) {
    throw InputError("--against compares like with like: a guest's figures say nothing of the host's");
  }
  if (!reference.spec.label_given && reference.spec.label == tested[0].spec.label)
    reference.spec.label += "-against";
  return reference;
}

// The last is that of a checkout, beside build/.
std::vector<fs::path> shipped_suites() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  return {(programs / TRACEGATE_INSTALLED_SUITE).lexically_normal(), programs.parent_path() / "scenarios"};
}

fs::path default_suite() {
  if (fs::is_directory("scenarios")) return "scenarios";
  for (const fs::path& folder : shipped_suites()) {
    if (fs::is_directory(folder)) return folder;
  }
  throw InputError("there is no ./scenarios and no shipped suite; name a scenario file or folder");
}

}  // namespace

std::vector<KernelChoice> choose_kernels(const Options& options) {
  std::vector<KernelChoice> choices;
  for (const std::string& argument : options.kernels.empty() ? Strings{"host"} : options.kernels) {
    for (const KernelSpec& spec : parse_kernel_specs(argument))
      choices.push_back(choose_kernel(spec, options.append, options));
  }
  if (!options.append.empty() && !has_guest(choices)) {
    throw InputError("--append needs a guest, such as --kernel debian:6.12");
  }
  if (!options.against.empty()) choices.push_back(choose_reference(options, choices));

  const std::optional<GuestCpu> guest_cpu = choose_machine(options).guest;
  for (KernelChoice& choice : choices) {
    if (choice.clock == Clock::instructions) choice.guest_cpu = guest_cpu;
  }

  Strings labels;
  for (const KernelChoice& choice : choices) {
    if (is_one_of(choice.spec.label, labels)) {
      throw InputError(fmt::format("two kernels are labelled '{}'; give one another label, as in other={}",
                                   choice.spec.label, choice.spec.text));
    }
    labels.push_back(choice.spec.label);
  }
  for (const std::string& path : options.carry) {
    if (access(path.c_str(), R_OK) != 0)
      throw InputError(fmt::format("cannot carry {}: {}", path, errno_text(errno)));
  }
  return choices;
}

Strings command_for_record(const Options& options) {
  Strings specs = options.kernels;
  specs.push_back(options.against);
  Strings words = options.typed;
  for (const std::string& spec : specs) {
    if (!contains(spec, "http://") && !contains(spec, "https://")) continue;
    for (std::string& word : words) word = replace_all(word, spec, without_secrets(spec));
  }
  return words;
}

unsigned choose_jobs(const Options& options) {
  return options.jobs > 0 ? options.jobs : static_cast<unsigned>(allowed_cpus().size());
}

RunSettings choose_settings(const Options& options, Notify notify) {
  const auto limit = parse_duration(options.timeout.empty() ? default_timeout : options.timeout);
  if (!limit || limit->count() == 0) {
    throw InputError(fmt::format("--timeout: '{}' is not a time limit such as 60s or 5m", options.timeout));
  }
  return {choose_jobs(options), *limit, std::move(notify)};
}

WallSampling choose_sampling(const Options& options) {
  const auto budget = parse_duration(options.time_budget.empty() ? default_time_budget : options.time_budget);
  if (!budget)
    throw InputError(fmt::format("--time-budget: '{}' is not a time such as 5s", options.time_budget));
  return {*budget, options.save_baseline};
}

MachineProfile choose_machine(const Options& options) {
  return options.machine.empty() ? usual_machine_profile(x86_64_architecture())
                                 : load_machine_profile(options.machine);
}

std::optional<double> choose_rate(const Options& options) {
  if (options.rate.empty()) return std::nullopt;
  const std::map<std::string, double> factors{{"", 1},      {"/s", 1},    {"k/s", 1e3},
                                              {"m/s", 1e6}, {"/ms", 1e3}, {"/min", 1.0 / 60}};
  const std::optional<Quantity> rate = parse_quantity(options.rate);
  if (!rate || rate->number == 0 || rate->number > 1e12 || !factors.contains(rate->unit))
    throw InputError(fmt::format("--rate: '{}' is not like 200000/s, 200k/s or 1.5M/s", options.rate));
  return rate->number * factors.at(rate->unit);
}

bool is_shipped(const Scenario& scenario) {
  return std::ranges::any_of(shipped_suites(), [&](const fs::path& suite) {
    return is_within(fs::weakly_canonical(scenario.folder), suite);
  });
}

std::vector<Scenario> choose_scenarios(const Options& options) {
  Vocabulary vocabulary;
  for (const Builtin& builtin : builtins()) {
    vocabulary.parameters[vocabulary.builtins.emplace_back(builtin.name)] = builtin.parameters();
  }
  for (const TracerType& type : tracer_types()) vocabulary.tracers.push_back(type.schema);
  std::vector<fs::path> paths(options.arguments.begin(), options.arguments.end());
  if (paths.empty()) paths.push_back(default_suite());
  std::vector<Scenario> scenarios = load_scenarios(paths, vocabulary);
  select_tracers(scenarios, options.tracers);
  return scenarios;
}

}  // namespace tracegate
