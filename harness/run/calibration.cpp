#include "run/calibration.h"

#include <fmt/format.h>

#include <cmath>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/median.h"
#include "base/units.h"
#include "judge/baseline/baseline_cell.h"
#include "judge/judge.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

constexpr unsigned passes = 5;
constexpr std::size_t fewest_cells = 16;
// Beyond these, an estimate would say more of the moment, or of chance, than of the machine.
constexpr double most_noise = 0.12;
constexpr double most_median_error = 0.3;

Result measure_on(Matrix matrix, const KernelChoice& kernel, const MeasureMatrix& measure) {
  matrix.kernels = {kernel};
  Result result = measure(matrix, [](Result& measured) { judge(measured, {}, false); });
  if (interrupt_signal() != 0) throw Interrupted();
  if (const Cell& first = result.cells.at(0); first.outcome != Outcome::measured)
    throw Error(fmt::format("{}: {}", first.path(), first.problem));
  return result;
}

// The mean distance from their median, as a share of that.
double scatter_of(const std::vector<double>& times) {
  const double median = median_of(times);
  double sum = 0;
  for (const double time : times) sum += std::abs(time - median);
  return sum / static_cast<double>(times.size() - 1) / median;
}

void refuse_noise(const TimedCells& timed) {
  Strings causes;
  Strings hints;
  for (const Disturbance& found : timed.disturbances) {
    using Kind = Disturbance::Kind;
    const bool slows = found.kind != Kind::governor && found.kind != Kind::turbo;
    (slows ? causes : hints).push_back(fmt::format("{}; remedy: {}", found.message, found.remedy()));
  }
  if (timed.noise > most_noise) {
    causes.push_back(fmt::format("the same cell's time varies by {}, and at most {} will do",
                                 format_percent(timed.noise), format_percent(most_noise)));
  }
  if (causes.empty()) return;
  append(causes, hints);
  throw Error("the machine is too noisy for a profile:\n" + join(causes, "\n"));
}

}  // namespace

std::vector<Scenario> calibration_scenarios() {
  const TracerSpec control{.name = control_tracer, .type = control_tracer};
  std::vector<Scenario> scenarios;
  const auto add = [&](const std::string& name, Workload workload) {
    // A guest has no locale, and one makes some commands ten times dearer.
    if (!workload.command.empty()) workload.environment = {"LC_ALL=C"};
    scenarios.push_back({.name = name, .folder = "/", .workload = workload, .tracers = {control}});
  };
  for (const char* const builtin :
       {"getppid", "read", "write", "open", "stat", "fork", "exec", "page-fault", "mmap", "pipe",
        "context-switch", "futex", "signal", "epoll", "tcp", "udp"})
    add(builtin, {.builtin = builtin});
  // The kernel flushes a small mapping page by page, and a large one at once.
  for (const auto& [builtin, size] :
       {std::pair("read", 16'384), {"mmap", 98'304}, {"mmap", 262'144}, {"tcp", 16'384}})
    add(fmt::format("{},size={}", builtin, size),
        {.builtin = builtin, .parameters = {{{"size", std::int64_t{size}}}}});
  add("true", {.command = {"true"}});
  add("shell-loop", {.command = {"sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done"}});
  // Computing in user space, which runs faster than the kernel's code.
  add("od", {.command = {"od", "-v", "-N", "65536", "/dev/zero"}});
  add("expr", {.command = {"expr", std::string(50'000, 'a'), ":", "[ab]*"}});
  // Nearly without branches.
  Strings hashing(9, "/bin/sh");
  hashing.front() = "sha512sum";
  add("sha512sum", {.command = hashing});
  add("user-call", {.builtin = "user-call"});
  // The only traps besides page faults, which also clear a page. Only our own program has the function,
  // and a filter by process would hook every fork of a production machine.
  scenarios.back().tracers.push_back({.name = "uprobe",
                                      .type = "ebpf",
                                      .settings = {{{"attach", std::string("uprobe/tracegate_user_call")}}},
                                      .scope = Scope::system});
  return scenarios;
}

TimedCells time_and_count(const Matrix& matrix, const MeasureMatrix& measure, const Notify& stage) {
  stage("counting events in a guest");
  const Result counted = measure_on(matrix, matrix.kernels.at(1), measure);
  if (const Cell& first = counted.cells.at(0); !first.cpu_events) throw Error(join(first.warnings, "\n"));

  TimedCells timed{.guest_release = counted.kernels.at(0).environment.release};
  std::vector<std::vector<double>> times(counted.cells.size());
  Strings problems(counted.cells.size(), "it was not both timed and counted");
  std::vector<double> steps;
  std::string live_architecture;
  std::map<Disturbance::Kind, unsigned> disturbed_passes;
  for (unsigned pass = 1; pass <= passes; ++pass) {
    stage(fmt::format("timing {}, pass {} of {}", matrix.kernels.at(0).spec.label, pass, passes));
    const Result live = measure_on(matrix, matrix.kernels.at(0), measure);
    timed.live = live.kernels.at(0).environment;
    for (const Disturbance& found : live.kernels.at(0).warnings) {
      // The median passes over what spoils only a minority.
      if (++disturbed_passes[found.kind] == passes / 2 + 1) timed.disturbances.push_back(found);
    }
    for (std::size_t i = 0; i < times.size(); ++i) {
      const Cell& cell = live.cells.at(i);
      const std::optional<std::string> problem = invalid_figures(cell);
      if (problem) problems[i] = *problem;
      if (problem || !cell.speed) continue;
      times[i].push_back(cell.metrics.at(metric::cost).value);
      steps.push_back(cell.speed->step_ns);
      live_architecture = live.kernels.at(0).environment.architecture;
    }
  }
  const Architecture* const architecture = find_architecture(counted.kernels.at(0).environment.architecture);
  if (architecture == nullptr || architecture->uname != live_architecture)
    throw InputError("the guest's kernel is of another architecture than the live machine");
  timed.ghz = architecture->machine.cycles_per_gauge_step / median_of(steps);
  std::vector<double> scatters;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Cell& cell = counted.cells[i];
    const std::string name = cell.scenario + (cell.is_control() ? "" : "/" + cell.tracer);
    const std::optional<std::string> problem = invalid_figures(cell);
    if (times[i].size() < passes || problem || !cell.cpu_events) {
      timed.left_out.push_back(fmt::format("{} is left out: {}", name, problem.value_or(problems[i])));
      continue;
    }
    timed.cells.push_back({name, cell.scenario.substr(0, cell.scenario.find(',')),
                           cell.metrics.at(metric::cost).value, cell.cpu_events->cost.counts,
                           median_of(times[i])});
    scatters.push_back(scatter_of(times[i]));
  }
  timed.noise = scatters.empty() ? 0 : median_of(scatters);
  return timed;
}

CalibrationReport calibrate(const TimedCells& timed, const MachineProfile& start) {
  if (timed.cells.size() < fewest_cells) {
    throw Error(fmt::format("only {} cells could be measured on both sides, and a fit takes {}",
                            timed.cells.size(), fewest_cells));
  }
  refuse_noise(timed);
  MachineProfile at_speed = start;
  at_speed.ghz = timed.ghz;
  CalibrationReport report{.profile = fit_prices(timed.cells, at_speed), .noise = timed.noise};
  const std::vector<Prediction> predictions = predict_left_out(timed.cells, at_speed);
  std::vector<double> of_events;
  std::vector<double> of_instructions;
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    const TimedCell& cell = timed.cells[i];
    report.cells.push_back({cell.name, cell.ns, predictions[i].by_events, predictions[i].by_instructions});
    of_events.push_back(predictions[i].by_events / cell.ns - 1);
    of_instructions.push_back(predictions[i].by_instructions / cell.ns - 1);
  }
  const PredictionErrors errors = summarise_errors(of_events);
  if (errors.median > most_median_error) {
    throw Error(
        fmt::format("no prices explain the machine's times: the median error is {}; is {} its kernel?",
                    format_percent(errors.median), timed.guest_release));
  }
  const PredictionErrors by_instructions = summarise_errors(of_instructions);
  report.median_error_of_instructions = by_instructions.median;
  report.ninth_decile_error_of_instructions = by_instructions.ninth_decile;

  MachineProfile& profile = report.profile;
  profile.calibration = {
      timed.live.cpu_model, timed.live.release, "", static_cast<unsigned>(timed.cells.size()),
      errors.median,        errors.ninth_decile};
  for (const std::string& name : price_names()) {
    profile.sources[name] = fmt::format("Fitted by tracegate calibrate, from {} in {}",
                                        format_number(start.prices.at(name)), start.name);
  }
  profile.sources["clock"] = "Timed by tracegate calibrate, on a chain of dependent instructions";
  report.warnings = timed.left_out;
  if (timed.guest_release != timed.live.release) {
    report.warnings.push_back(
        fmt::format("the guest ran {}, but the machine runs {}; the prices absorb what differs",
                    timed.guest_release, timed.live.release));
  }
  for (const Disturbance& found : timed.disturbances) report.warnings.push_back(found.message);
  return report;
}

}  // namespace tracegate
