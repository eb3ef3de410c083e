#include "run/matrix.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "base/error.h"
#include "run/cell.h"
#include "run/jobs.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// Where a cell lies in the matrix.
struct Place {
  std::size_t kernel;
  std::size_t scenario;
  const TracerSpec* tracer;
  std::size_t control;  // the index of its control's cell
};

// All cells of a scenario get the same files, so that their guests differ in the tracer alone.
std::vector<Bundle> scenario_bundles(const Matrix& matrix) {
  std::vector<Bundle> bundles(matrix.scenarios.size(), common_bundle(matrix.kernels, matrix.carried));
  if (!has_guest(matrix.kernels)) return bundles;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    const Scenario& scenario = matrix.scenarios[i];
    const fs::path folder = scenario.folder;
    if (!scenario.workload.command.empty()) bundles[i].carry_command(scenario.workload.command, folder);
    for (const std::string& file : scenario.workload.files) bundles[i].carry(folder / file);
    for (const TracerSpec& tracer : scenario.tracers) {
      for (const std::string& file : tracer_files(tracer)) bundles[i].carry(folder / file);
      for (const std::string& file : more_tracer_files(tracer, folder)) bundles[i].carry(folder / file);
    }
  }
  return bundles;
}

std::vector<Place> lay_out(const Matrix& matrix, Result& result) {
  std::vector<Place> places;
  for (std::size_t kernel = 0; kernel < matrix.kernels.size(); ++kernel) {
    const KernelChoice& choice = matrix.kernels[kernel];
    result.kernels.push_back({choice.spec.label, choice.spec.text, choice.clock, choice.is_reference});
    for (std::size_t scenario = 0; scenario < matrix.scenarios.size(); ++scenario) {
      const std::size_t control = places.size();
      for (const TracerSpec& tracer : matrix.scenarios[scenario].tracers) {
        places.push_back({kernel, scenario, &tracer, control});
        result.cells.push_back(describe_cell(choice.spec.label, matrix.scenarios[scenario], tracer));
      }
    }
  }
  return places;
}

}  // namespace

Result measure_matrix(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress) {
  const std::vector<Bundle> bundles = scenario_bundles(matrix);
  Result result;
  const std::vector<Place> places = lay_out(matrix, result);
  const std::vector<OpenKernel> kernels = open_kernels(matrix.kernels, settings);

  std::mutex environments;
  std::atomic<std::size_t> done = 0;
  const auto measure = [&](std::size_t index) {
    const Place& place = places[index];
    const Scenario& scenario = matrix.scenarios[place.scenario];
    const Clock clock = matrix.kernels[place.kernel].clock;
    progress(result.cells[index], done, places.size());
    const Request request{.folder = scenario.folder,
                          .measure = MeasureRequest{clock, scenario.workload, *place.tracer}};
    const Reply reply = kernels[place.kernel].ask(request, bundles[place.scenario], settings.cell_limit);
    record_reply(result.cells[index], clock, reply);
    ++done;
    const std::lock_guard lock(environments);
    if (reply.environment) result.kernels[place.kernel].environment = *reply.environment;
  };

  // An instruction count does not care what else runs. Wall time does, so those cells run alone.
  try {
    for (const Clock clock : {Clock::instructions, Clock::wall}) {
      run_jobs(places.size(), clock == Clock::instructions ? settings.jobs : 1, [&](std::size_t index) {
        if (matrix.kernels[places[index].kernel].clock == clock) measure(index);
      });
    }
  } catch (const Interrupted&) {
    settings.notify("interrupted; the result holds the cells that were finished");
  }

  for (std::size_t index = 0; index < places.size(); ++index) {
    const Place& place = places[index];
    if (index != place.control && matrix.kernels[place.kernel].clock == Clock::instructions) {
      derive_overhead(result.cells[index], result.cells[place.control]);
    }
  }
  return result;
}

void select_tracers(std::vector<Scenario>& scenarios, const Strings& wanted) {
  if (wanted.empty()) return;
  Strings known;
  for (Scenario& scenario : scenarios) {
    for (const TracerSpec& tracer : scenario.tracers) {
      for (const std::string& word : {tracer.name, tracer.type}) {
        if (!is_one_of(word, known)) known.push_back(word);
      }
    }
    std::erase_if(scenario.tracers, [&](const TracerSpec& tracer) {
      return tracer.name != control_tracer && !is_one_of(tracer.name, wanted) &&
             !is_one_of(tracer.type, wanted);
    });
  }
  for (const std::string& name : wanted) {
    if (!is_one_of(name, known)) {
      throw InputError(fmt::format("no scenario has a tracer '{}'; {}", name, suggest(name, known)));
    }
  }
}

}  // namespace tracegate
