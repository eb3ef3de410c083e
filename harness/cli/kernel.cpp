#include <fmt/format.h>

#include "base/error.h"
#include "base/programs.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "kernel/build.h"
#include "kernel/fleet.h"
#include "kernel/sources/source.h"
#include "report/table.h"

namespace tracegate {
namespace {

const Architecture& choose_architecture(const std::string& name, const Architecture& fallback) {
  const Architecture* const found =
      name.empty() ? &fallback : find_architecture(name == "x86" ? "x86_64" : name);
  if (found == nullptr)
    throw InputError(fmt::format("there is no architecture '{}'; give {}", name, architecture_names()));
  return *found;
}

}  // namespace

int kernel_list_command(const Options& options) {
  const Architecture& architecture = choose_architecture(options.architecture, x86_64_architecture());
  const Cache cache = Cache::from_environment();
  Table kernels;
  kernels.add({{"spec"}, {"release"}, {"version"}, {"cached"}});
  Table forms;
  for (const KernelSource* const source : kernel_sources()) {
    forms.add({{source->form}, {source->meaning}});
    if (source->list == nullptr) continue;
    for (const KernelListing& row : source->list(architecture, cache, tell)) {
      kernels.add({{row.spec},
                   {row.release.empty() ? "-" : row.release},
                   {row.version.empty() ? "-" : row.version},
                   {row.cached ? "yes" : "no"}});
    }
  }
  forms.add({{"@FILE"}, {"A fleet: one kernel on each line of the file"}});
  print(kernels.render(output_style()) + "\nA guest's kernel is any of:\n" + forms.render(output_style(), 2));
  return exit_code::pass;
}

int kernel_fetch_command(const Options& options) {
  std::vector<KernelSpec> specs;
  for (const std::string& argument : options.arguments) {
    append(specs, parse_kernel_specs(argument));
    // A fleet may mix running kernels with guests.
    if (!argument.starts_with('@') && !specs.back().is_guest())
      throw InputError("a running kernel needs no fetching");
  }
  for (KernelSpec& spec : specs) {
    if (!spec.is_guest()) continue;
    spec.refresh = true;
    const KernelImage image = find_kernel_image(spec, Cache::from_environment(), tell);
    print(printable(fmt::format("{} {} {}\n", spec.label, image.release.empty() ? "-" : image.release,
                                image.file.native())));
  }
  return exit_code::pass;
}

int kernel_build_command(const Options& options) {
  const BuildRequest request{
      .source = options.arguments.at(0),
      .folder = options.out,
      .fragments = {options.fragments.begin(), options.fragments.end()},
      .btf = !options.no_btf,
      .jobs = choose_jobs(options),
      .architecture = &choose_architecture(
          options.architecture.empty() ? environment_variable("ARCH") : options.architecture,
          native_architecture())};
  try {
    print(build_kernel(request, Cache::from_environment(), tell).string() + "\n");
    return exit_code::pass;
  } catch (const KernelNotBuilt& error) {
    tell(std::string("tracegate: ") + error.what());
    return options.bisect ? exit_code::bisect_skip : exit_code::fail;
  }
}

}  // namespace tracegate
