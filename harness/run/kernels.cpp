#include "run/kernels.h"

#include "base/error.h"
#include "kernel/config.h"
#include "run/jobs.h"
#include "sys/machine.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Bad input ends the run. Any other failure costs only the kernel that it hit.
void attempt(const char* prefix, std::string& problem, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error& error) {
    problem = std::string(prefix) + error.what();
  }
}

}  // namespace

Reply OpenKernel::ask(const Request& request, const Bundle& files, TimeLimit limit) const {
  if (!target_) return {.outcome = Outcome::error, .problem = problem_};
  try {
    return target_->ask(request, files, limit);
  } catch (const std::runtime_error& error) {
    return {.outcome = Outcome::error, .problem = error.what()};
  }
}

Target::Findings OpenKernel::watch() const {
  return target_ ? target_->watch() : [] { return std::vector<Disturbance>(); };
}

KernelConfig OpenKernel::config(const std::string& release, TimeLimit limit) const {
  if (choice_.spec.is_guest())
    return image_.file.empty() ? KernelConfig() : find_kernel_config(image_, Cache::from_environment());
  if (release.empty()) return {};
  Strings contents;
  for (const std::string& file : {std::string("/proc/config.gz"), "/boot/config-" + release}) {
    if (!choice_.spec.is_remote()) {
      contents = {try_read_file(file).value_or("")};
    } else if (interrupt_signal() == 0) {
      contents = ask({.folder = "/", .fetch = {{file}}}, {}, limit).fetched;
    }
    if (KernelConfig found = config_in(join(contents, "")); !found.empty()) return found;
  }
  return {};
}

Bundle OpenKernel::common_bundle(const Strings& carried) const {
  if (!needs_carrying()) return {};
  Bundle bundle = agent_bundle(userland_);
  for (const std::string& path : carried) bundle.carry(path);
  return bundle;
}

std::vector<OpenKernel> fetch_kernels(const std::vector<KernelChoice>& choices, const RunSettings& settings) {
  std::vector<OpenKernel> kernels(choices.size());
  std::map<const Architecture*, std::shared_ptr<Userland>> userlands;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    OpenKernel& kernel = kernels[i];
    kernel.choice_ = choices[i];
    if (!choices[i].spec.is_guest()) continue;
    attempt("cannot fetch the kernel: ", kernel.problem_, [&] {
      kernel.image_ = find_kernel_image(choices[i].spec, Cache::from_environment(), settings.notify);
    });
    if (!kernel.problem_.empty()) continue;
    const Architecture& architecture = *kernel.image_.architecture;
    attempt("cannot boot the kernel: ", kernel.problem_,
            [&] { helper_program("tracegate-init", architecture); });
    std::shared_ptr<Userland>& userland = userlands[&architecture];
    if (!userland)
      userland = std::make_shared<Userland>(architecture, Cache::from_environment(), settings.notify);
    kernel.userland_ = userland;
    if (&architecture != &x86_64_architecture()) kernel.choice_.guest_cpu.reset();
  }
  return kernels;
}

void start_kernels(std::vector<OpenKernel>& kernels, const RunSettings& settings) {
  // A limit that suits a cell may be too short for any boot.
  const auto boot_limit = std::max<std::chrono::milliseconds>(settings.cell_limit, 60s);
  run_jobs(kernels.size(), settings.jobs, [&](std::size_t i) {
    const KernelChoice& choice = kernels[i].choice_;
    const KernelSpec& spec = choice.spec;
    if (!kernels[i].problem_.empty()) return;
    attempt(spec.is_guest() ? "cannot boot the kernel: " : "", kernels[i].problem_, [&] {
      if (spec.is_guest()) {
        kernels[i].target_ = open_guest({kernels[i].image_, spec.label, spec.parameters, choice.clock,
                                         boot_limit, choice.guest_cpu ? choice.guest_cpu->properties() : ""},
                                        Cache::from_environment(), settings.notify);
      } else {
        kernels[i].target_ =
            spec.is_remote() ? open_remote(spec.text, settings.notify) : open_host(settings.notify);
      }
    });
  });
}

std::vector<OpenKernel> open_kernels(const std::vector<KernelChoice>& choices, const RunSettings& settings) {
  std::vector<OpenKernel> kernels = fetch_kernels(choices, settings);
  start_kernels(kernels, settings);
  return kernels;
}

bool has_guest(const std::vector<KernelChoice>& choices) {
  return std::ranges::any_of(choices, [](const KernelChoice& one) { return one.spec.is_guest(); });
}

}  // namespace tracegate
