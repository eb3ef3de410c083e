#include <fmt/format.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "machine/profile_file.h"
#include "report/calibration_text.h"
#include "run/calibration.h"

namespace tracegate {
namespace {

// Copies the image that the live machine booted into `folder`.
fs::path copy_booted_image(const KernelChoice& live, const RunSettings& settings, const fs::path& folder) {
  const std::vector<OpenKernel> kernels = open_kernels({live}, settings);
  const auto fetch = [&](const std::string& file) {
    return kernels.at(0).ask({.folder = "/", .fetch = {{file}}}, {}, settings.cell_limit);
  };
  const Reply named = fetch("/proc/sys/kernel/osrelease");
  if (!named.environment) throw Error(fmt::format("{}: {}", live.spec.label, named.problem));
  const std::string& release = named.environment->release;
  const Strings places{"/boot/vmlinuz-" + release, "/lib/modules/" + release + "/vmlinuz"};
  for (const std::string& place : places) {
    const std::string image = join(fetch(place).fetched, "");
    if (image.empty()) continue;
    write_file_atomically(folder / "vmlinuz", image);
    return folder / "vmlinuz";
  }
  throw InputError(fmt::format("{} has no readable {}; name its kernel with --image, as for --kernel",
                               live.spec.label, join(places, " or ")));
}

// `image` replaces what the user gave as --kernel.
KernelChoice choose_twin(Options options, const std::string& image) {
  options.kernels = {image};
  const std::vector<KernelChoice> kernels = choose_kernels(options);
  if (kernels.size() != 1 || !kernels[0].spec.is_guest())
    throw InputError("--image names one kernel that a guest can boot, such as debian:6.12 or a path");
  return kernels[0];
}

KernelChoice choose_live(Options options) {
  options.append.clear();
  options.machine.clear();
  const std::vector<KernelChoice> kernels = choose_kernels(options);
  if (kernels.size() != 1 || kernels[0].spec.is_guest())
    throw InputError(
        "calibrate times one live machine: --kernel is host or ssh://HOST, and --image its kernel");
  return kernels[0];
}

CalibrationReport measure_and_fit(const Options& options) {
  Progress progress;
  const RunSettings settings = choose_settings(options, progress.notifier());
  MachineProfile start = choose_machine(options);
  const KernelChoice live = choose_live(options);
  const TempFolder scratch(fs::temp_directory_path());
  const std::string image = options.image.empty()
                                ? "twin=" + copy_booted_image(live, settings, scratch.path()).native()
                                : options.image;
  // With no time budget each pass takes the fewest samples: passes that lie apart tell more than a long one.
  const Matrix matrix{.kernels = {live, choose_twin(options, image)}, .scenarios = calibration_scenarios()};
  const Architecture& architecture =
      *find_kernel_image(matrix.kernels[1].spec, Cache::from_environment(), settings.notify).architecture;
  if (options.machine.empty()) start = usual_machine_profile(architecture);
  if (start.architecture != architecture.uname)
    throw InputError(
        fmt::format("--machine: {} is not for {}, as the kernel is", start.name, architecture.name));
  std::string stage;
  const CellProgress show = [&](const Cell& /*starting*/, std::size_t done, std::size_t total,
                                bool /*has_figures*/) {
    progress.show(fmt::format("[{}/{}] {}", done, total, stage));
  };
  const TimedCells timed = time_and_count(
      matrix, [&](const Matrix& one, const auto& judge) { return run_matrix(one, settings, show, judge); },
      [&](const std::string& next) { progress.log(stage = next); });
  return calibrate(timed, start);
}

}  // namespace

int calibrate_command(const Options& options) {
  const fs::path out = options.out;
  if (fs::is_directory(out)) throw InputError(fmt::format("--out: {} is a folder; name a file", options.out));
  require_writable(fs::absolute(out).parent_path());
  CalibrationReport report = measure_and_fit(options);
  report.profile.calibration.value().created = utc_now();
  write_file_atomically(out, machine_profile_to_toml(report.profile));
  print(render_calibration(report, output_style()));
  tell(fmt::format("wrote {0}; use it with `tracegate run --machine {0}`", shell_words({options.out})));
  return exit_code::pass;
}

}  // namespace tracegate
