#include "run/luggage.h"

#include <unistd.h>

#include "arch/architecture.h"
#include "probe/diagnose/bpf/programs.h"
#include "probe/diagnose/rejection.h"
#include "tracer/bpf/loader/places.h"
#include "tracer/bpf/object/prepared_object.h"
#include "tracer/bpf/script_headers.h"

namespace tracegate {
namespace {

// Without tcx, which came with Linux 6.6, a tc program hangs on a queueing discipline.
const Strings tc_modules{"sch_ingress", "cls_bpf"};

bool add_modules(const Strings& wanted, const ProbeKernel& kernel, Strings& modules) {
  const std::size_t before = modules.size();
  for (const std::string& module : wanted) {
    if (kernel.has_module(module)) add_once(modules, module);
  }
  return modules.size() > before;
}

// In the order in which bpftrace searches them. Debian keeps what all flavours share in a tree of its own.
std::vector<fs::path> header_folders_in(const fs::path& source, const fs::path& build,
                                        const Architecture& architecture) {
  const fs::path own = architecture.boot.tree_folder;
  return {source / own / "include", build / own / "include/generated", source / "include",
          build / "include",        source / own / "include/uapi",     build / own / "include/generated/uapi",
          source / "include/uapi",  build / "include/generated/uapi"};
}

fs::path source_tree_of(const fs::path& build) {
  std::error_code missing;
  if (fs::exists(build / "include/linux/kconfig.h", missing)) return build;
  if (fs::exists(build / "source", missing)) return fs::canonical(build / "source");
  for (const fs::path& other : list_folder(build.parent_path())) {
    if (contains(other.filename().native(), "-common")) return other;
  }
  return build;
}

// On a real machine the kernel's own headers come before libc's, some of which have the same names.
void add_headers(const Probe& probe, Strings names, ProbeKernel& kernel, Luggage& luggage) {
  append(names, included_names(probe.script.text(), names.empty() && kernel.facts().btf() != nullptr));
  std::vector<fs::path> folders = system_header_folders(probe.folder);
  const auto is_kernels = [&](const std::string& name) {
    return name.starts_with("linux/") || (contains(name, "/") && header_files({name}, folders).empty());
  };
  if (const std::optional<fs::path> build =
          std::ranges::any_of(names, is_kernels) ? kernel.headers() : std::nullopt) {
    const fs::path source = source_tree_of(*build);
    append(folders, header_folders_in(source, *build, kernel.facts().architecture()));
    append(names, {"linux/kconfig.h", "linux/types.h"});
    luggage.script_variables = {"BPFTRACE_KERNEL_SOURCE=" + source.native(),
                                "BPFTRACE_KERNEL_BUILD=" + build->native()};
  }
  // bpftrace takes its sizes of numbers from there.
  if (!names.empty()) append(names, {"stdint.h", "linux/types.h"});
  for (const std::string& file : header_files(names, folders)) luggage.files.emplace_back(file);
}

// This machine need not have them.
void add_foreign_files(const Probe& probe, Userland& userland, Luggage& luggage) {
  // Every loader is started by a shell.
  if (probe.form != Probe::Form::tracefs)
    luggage.files.push_back(userland.find_program("/bin/sh", "/").value());
  if (probe.form == Probe::Form::bpftrace) {
    if (const auto bpftrace = userland.find_program("bpftrace", "/", "bpftrace"))
      luggage.files.push_back(*bpftrace);
  }
  for (const fs::path file : names_used(probe).files) {
    if (file.is_absolute() && userland.source_of(userland.counterpart(file)) != file)
      luggage.files.push_back(file);
  }
}

// The rest would be of this machine's kernel, or makes no loader fail.
bool is_worth_carrying(const fs::path& file) {
  static const Strings folders = split(
      "/proc /sys /dev /run /boot /lib/modules /usr/lib/modules /usr/lib/debug /usr/src /usr/lib/locale "
      "/usr/share/locale /etc/ld.so.preload");
  std::error_code missing;
  return (fs::is_regular_file(file, missing) || fs::is_directory(file, missing)) &&
         access(file.c_str(), R_OK) == 0 && !contains(file.native(), "/gconv/") &&
         std::ranges::none_of(folders, [&](const std::string& folder) { return is_within(file, folder); });
}

}  // namespace

Luggage luggage_for(const Probe& probe, const Stimulus& stimulus, ProbeKernel& kernel,
                    const Strings& also_included) {
  Luggage luggage{kernel.modules_for(names_used(probe)), files_of(probe)};
  if (Userland* const userland = kernel.foreign_userland()) add_foreign_files(probe, *userland, luggage);
  if (probe.form == Probe::Form::tracefs || !kernel.is_guest()) return luggage;
  // A loader is slow to start, so the block device is there from the first trial on.
  if (stimulus.command.empty()) add_modules({block_driver}, kernel, luggage.modules);
  const auto is_for_tc = [](const std::string& place) {
    return place.starts_with("tc") || place.starts_with("classifier");
  };
  if (!probe.object.empty() && !kernel.facts().has_function("tcx_link_attach") &&
      std::ranges::any_of(places_in_object(probe.object, probe.object_setup), is_for_tc))
    add_modules(tc_modules, kernel, luggage.modules);
  add_headers(probe, also_included, kernel, luggage);
  // Our own stimulus comes in one burst, on the one CPU that the reader needs too. That is no user's load.
  if (probe.form == Probe::Form::bpftrace && stimulus.command.empty())
    luggage.script_variables.emplace_back("BPFTRACE_PERF_RB_PAGES=512");
  return luggage;
}

bool add_what_was_missed(const TrialOutcome& outcome, const Probe& probe, const ProbeKernel& kernel,
                         Luggage& luggage) {
  const Loading& loading = outcome.loading;
  if (!kernel.is_guest() || probe.form != Probe::Form::agent ||
      (outcome.refusals.empty() && loading.failures.empty()))
    return false;
  NamesUsed names{.functions = functions_sought(loading)};
  for (const Refusal& failure : loading.failures) {
    const Sink sink = failure.place ? sink_of_place(*failure.place, kernel.facts()) : Sink();
    for (const SourcedText& function : sink.functions) names.functions.push_back(function.text());
    if (!sink.event.empty()) names.events.push_back(sink.event);
  }
  bool has_more = false;
  for (const std::string& file : outcome.refusals.empty() ? Strings() : loading.missing_files) {
    if (const std::string event = PlaceFinder::event_of_file(file); !event.empty())
      names.events.push_back(event);
    if (!is_worth_carrying(file)) continue;
    std::vector<fs::path>& kind = fs::is_directory(file) ? luggage.folders : luggage.files;
    if (std::ranges::count(kind, fs::path(file)) > 0) continue;
    kind.emplace_back(file);
    has_more = true;
  }
  Strings modules = kernel.modules_for(names);
  if (!outcome.refusals.empty() && loading.has_tc_program) append(modules, tc_modules);
  return add_modules(modules, kernel, luggage.modules) || has_more;
}

}  // namespace tracegate
