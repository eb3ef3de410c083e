#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "kernel/debian/mirror.h"
#include "kernel/download/url.h"
#include "model/documents.h"
#include "report/table.h"
#include "sys/machine.h"
#include "target/guest/qemu.h"
#include "tracer/tool/preset.h"

namespace tracegate {
namespace {

std::vector<Capability> examine_machine() {
  const std::string kvm = kvm_obstacle(native_architecture());
  const Architecture& other =
      &native_architecture() == &x86_64_architecture() ? arm64_architecture() : x86_64_architecture();
  return {
      Capability::from("qemu", [] { return find_qemu(native_architecture()).string(); }),
      Capability::from(other.name,
                       [&] {
                         helper_program("tracegate-agent", other);
                         return find_qemu(other).string();
                       }),
      {"kvm", kvm.empty(),
       kvm.empty() ? "will be tried for --clock wall" : kvm + ", so a guest's wall time is emulated"},
      Capability::from("debian", [] { return without_secrets(find_debian_mirror().main.url); }),
      Capability::from("cache", [] { return Cache::from_environment().folder().string(); }),
  };
}

// A guest of its architecture gets its tools from this machine.
std::vector<Capability> with_missing_tools(std::vector<Capability> tracers) {
  for (Capability& tracer : tracers) {
    if (!tracer.available) continue;
    tracer = Capability::from(tracer.name, [&] {
      require_preset_tools(tracer.name);
      return tracer.detail;
    });
  }
  return tracers;
}

std::string render(const std::string& heading, const std::vector<Capability>& capabilities) {
  Table table;
  for (const Capability& capability : capabilities) {
    table.add({{capability.name},
               capability.available ? Table::Entry{"yes", Colour::green} : Table::Entry{"no", Colour::yellow},
               {capability.detail}});
  }
  return printable(heading) + "\n" + table.render(output_style(), 2);
}

std::string render(const Checkup& checkup) {
  Strings parts{render("This machine", checkup.machine)};
  for (const KernelCheckup& kernel : checkup.kernels) {
    parts.push_back(render(kernel.label + ": " + (kernel.problem.empty() ? kernel.release : kernel.problem),
                           kernel.tracers));
  }
  return join(parts, "\n");
}

}  // namespace

int doctor_command(const Options& options) {
  const std::vector<KernelChoice> choices = choose_kernels(options);
  const RunSettings settings = choose_settings(options, tell);
  Checkup checkup{examine_machine()};
  bool complete = true;
  for (const OpenKernel& kernel : open_kernels(choices, settings)) {
    const Reply reply =
        kernel.ask({.folder = "/", .examine = true}, kernel.common_bundle(), settings.cell_limit);
    checkup.kernels.push_back(
        {kernel.choice().spec.label, reply.environment.value_or(Environment()).release, reply.problem,
         kernel.choice().spec.is_remote() || (kernel.userland() && kernel.userland()->is_foreign())
             ? reply.capabilities
             : with_missing_tools(reply.capabilities)});
    complete = complete && reply.outcome == Outcome::measured;
  }
  print(options.format == "json" ? checkup_to_json(checkup) : render(checkup));
  return complete ? exit_code::pass : exit_code::incomplete;
}

}  // namespace tracegate
