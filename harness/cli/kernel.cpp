#include <fmt/format.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "kernel/build.h"
#include "kernel/sources/debian.h"
#include "report/table.h"

namespace tracegate {

int kernel_list_command(const Options& /*options*/) {
  const std::vector<DebianListing> listings = list_debian_kernels(Cache::from_environment());
  if (listings.empty()) {
    tell("apt lists no kernel, and none is cached; `tracegate kernel fetch debian:6.12` gets its own lists");
    return exit_code::pass;
  }
  Table table;
  table.add({{"spec"}, {"package"}, {"version"}, {"cached"}});
  for (const DebianListing& listing : listings) {
    table.add({{"debian:" + listing.spec.text()},
               {listing.kernel.package},
               {listing.kernel.version},
               {listing.cached ? "yes" : "no"}});
  }
  print(table.render(output_style()));
  return exit_code::pass;
}

int kernel_fetch_command(const Options& options) {
  std::vector<KernelSpec> specs;
  for (const std::string& argument : options.arguments) {
    specs.push_back(parse_kernel_spec(argument));
    if (!specs.back().is_guest()) throw InputError("a running kernel needs no fetching");
  }
  for (const KernelSpec& spec : specs) {
    const KernelImage image = find_kernel_image(spec, Cache::from_environment(), tell);
    print(printable(fmt::format("{} {} {}\n", spec.label, image.release.empty() ? "-" : image.release,
                                image.file.native())));
  }
  return exit_code::pass;
}

int kernel_build_command(const Options& options) {
  const BuildRequest request{.source = options.arguments.at(0),
                             .folder = options.out,
                             .fragments = {options.fragments.begin(), options.fragments.end()},
                             .btf = !options.no_btf,
                             .jobs = choose_jobs(options)};
  try {
    print(build_kernel(request, Cache::from_environment(), tell).string() + "\n");
    return exit_code::pass;
  } catch (const KernelNotBuilt& error) {
    tell(std::string("tracegate: ") + error.what());
    return options.bisect ? exit_code::bisect_skip : exit_code::fail;
  }
}

}  // namespace tracegate
