#include "run/kernels.h"

#include <fmt/core.h>

#include "base/error.h"
#include "run/jobs.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Bad input ends the run. Any other failure costs only the kernel that it hit.
void attempt(const char* step, std::string& problem, const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error& error) {
    problem = fmt::format("cannot {} the kernel: {}", step, error.what());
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

std::vector<OpenKernel> open_kernels(const std::vector<KernelChoice>& choices, const RunSettings& settings) {
  std::vector<OpenKernel> kernels(choices.size());
  for (std::size_t i = 0; i < choices.size(); ++i) {
    kernels[i].choice_ = choices[i];
    if (!choices[i].spec.is_guest()) continue;
    attempt("fetch", kernels[i].problem_, [&] {
      kernels[i].image_ = find_kernel_image(choices[i].spec, Cache::from_environment(), settings.notify);
    });
  }
  // A limit that suits a cell may be too short for any boot.
  const auto boot_limit = std::max<std::chrono::milliseconds>(settings.cell_limit, 60s);
  run_jobs(choices.size(), settings.jobs, [&](std::size_t i) {
    const KernelSpec& spec = choices[i].spec;
    if (!kernels[i].problem_.empty()) return;
    attempt("boot", kernels[i].problem_, [&] {
      kernels[i].target_ =
          spec.is_guest()
              ? open_guest({kernels[i].image_, spec.label, spec.parameters, choices[i].clock, boot_limit},
                           Cache::from_environment(), settings.notify)
              : open_host(settings.notify);
    });
  });
  return kernels;
}

bool has_guest(const std::vector<KernelChoice>& choices) {
  return std::any_of(choices.begin(), choices.end(),
                     [](const KernelChoice& one) { return one.spec.is_guest(); });
}

Bundle common_bundle(const std::vector<KernelChoice>& choices, const Strings& carried) {
  if (!has_guest(choices)) return {};
  Bundle bundle = agent_bundle();
  for (const std::string& path : carried) bundle.carry(path);
  return bundle;
}

}  // namespace tracegate
