#include "run/matrix.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "judge/baseline_cell.h"
#include "model/footprint.h"
#include "run/cell.h"
#include "run/jobs.h"
#include "run/workload_needs.h"
#include "sys/waiting.h"
#include "target/kernel_config.h"
#include "tracer/stack.h"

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
    carry_workload(scenario, bundles[i]);
    for (const TracerSpec& tracer : scenario.tracers) {
      for (const std::string& file : tracer_files(tracer)) bundles[i].carry(folder / file);
      for (const std::string& file : more_tracer_files(tracer, folder)) bundles[i].carry(folder / file);
    }
  }
  return bundles;
}

// Outside tools are large, so only the cells that run them get them.
std::map<const TracerSpec*, Bundle> tool_bundles(const Matrix& matrix, const std::vector<Bundle>& shared) {
  std::map<const TracerSpec*, Bundle> bundles;
  for (std::size_t i = 0; has_guest(matrix.kernels) && i < shared.size(); ++i) {
    const fs::path folder = matrix.scenarios[i].folder;
    for (const TracerSpec& tracer : matrix.scenarios[i].tracers) {
      for (const TracerSpec& layer : layers_of(tracer)) {
        if (layer.type == control_tracer || !find_tracer_type(layer.type).tools) continue;
        const Tools tools = find_tracer_type(layer.type).tools(layer.settings, folder);
        Bundle& bundle = bundles.try_emplace(&tracer, shared[i]).first->second;
        for (const Strings& command : tools.commands) bundle.carry_command(command, folder);
        for (const std::string& file : tools.files) bundle.carry(folder / file);
      }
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

class MatrixRun {
 public:
  MatrixRun(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress)
      : matrix_(matrix),
        settings_(settings),
        progress_(progress),
        bundles_(scenario_bundles(matrix)),
        tool_bundles_(tool_bundles(matrix, bundles_)),
        places_(lay_out(matrix, result_)),
        kernels_(open_kernels(matrix.kernels, settings)) {}

  Result& result() { return result_; }

  void measure() {
    std::vector<std::size_t> all(places_.size());
    std::iota(all.begin(), all.end(), 0);
    for_each_cell(all, [&](std::size_t index) {
      const Reply reply = ask(index, matrix_.explained.contains(clock_of(index)));
      record_reply(result_.cells[index], clock_of(index), reply);
      if (wants_footprint(result_.cells[index]))
        record_footprint(result_.cells[index], clock_of(index), ask(index, false, true));
      const std::lock_guard lock(environments_);
      if (reply.environment) result_.kernels[places_[index].kernel].environment = *reply.environment;
    });
    for (std::size_t index = 0; index < kernels_.size(); ++index) {
      record_config(result_.kernels[index], kernels_[index].choice().spec, kernels_[index].image());
    }
    for (const std::size_t index : all) {
      if (index != places_[index].control && clock_of(index) == Clock::instructions) {
        derive_overhead(result_.cells[index], result_.cells[places_[index].control]);
      }
    }
  }

  // A guest repeats itself, so a second run explains the first. Returns whether there was anything to
  // explain.
  bool explain_failures() {
    if (matrix_.explained.contains(Clock::instructions) || interrupt_signal() != 0) return false;
    const std::vector<std::size_t> cells = cells_that_explain_failures();
    for_each_cell(cells, [&](std::size_t index) { record_profile(result_.cells[index], ask(index, true)); });
    return !cells.empty();
  }

 private:
  Clock clock_of(std::size_t index) const { return matrix_.kernels[places_[index].kernel].clock; }

  bool wants_footprint(const Cell& cell) const {
    const auto is_gated = [&](std::string_view name) {
      return cell.rules.gate.metrics.contains(std::string(name));
    };
    return cell.outcome == Outcome::measured && !cell.is_control() &&
           (matrix_.footprint || std::any_of(footprint_metrics.begin(), footprint_metrics.end(), is_gated));
  }

  Reply ask(std::size_t index, bool explain, bool footprint = false) const {
    const Place& place = places_[index];
    const Scenario& scenario = matrix_.scenarios[place.scenario];
    const Request request{
        .folder = scenario.folder,
        .measure = MeasureRequest{clock_of(index), scenario.workload, *place.tracer, explain, footprint}};
    const auto own = tool_bundles_.find(place.tracer);
    const Bundle& files = own == tool_bundles_.end() ? bundles_[place.scenario] : own->second;
    return kernels_[place.kernel].ask(request, files, settings_.cell_limit);
  }

  // Each failure, its control, and its twin on the reference kernel.
  std::vector<std::size_t> cells_that_explain_failures() const {
    std::set<std::size_t> wanted;
    const std::size_t per_kernel = places_.size() / matrix_.kernels.size();
    for (std::size_t index = 0; index < places_.size(); ++index) {
      const Cell& cell = result_.cells[index];
      if (cell.status != Status::fail || unfit_as_baseline(cell) || clock_of(index) != Clock::instructions)
        continue;
      wanted.insert({index, places_[index].control});
      for (std::size_t kernel = 0; kernel < matrix_.kernels.size(); ++kernel) {
        if (matrix_.kernels[kernel].is_reference) wanted.insert(kernel * per_kernel + index % per_kernel);
      }
    }
    std::erase_if(wanted,
                  [&](std::size_t index) { return result_.cells[index].outcome != Outcome::measured; });
    return {wanted.begin(), wanted.end()};
  }

  // An instruction count does not care what else runs. Wall time does, so those cells run alone.
  void for_each_cell(const std::vector<std::size_t>& cells, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> done = 0;
    try {
      for (const Clock clock : {Clock::instructions, Clock::wall}) {
        run_jobs(cells.size(), clock == Clock::instructions ? settings_.jobs : 1, [&](std::size_t i) {
          if (clock_of(cells[i]) != clock) return;
          progress_(result_.cells[cells[i]], done, cells.size());
          work(cells[i]);
          ++done;
        });
      }
    } catch (const Interrupted&) {
      settings_.notify("interrupted; the result holds the cells that were finished");
    }
  }

  const Matrix& matrix_;
  const RunSettings& settings_;
  const CellProgress& progress_;
  Result result_;
  std::vector<Bundle> bundles_;
  std::map<const TracerSpec*, Bundle> tool_bundles_;
  std::vector<Place> places_;
  std::vector<OpenKernel> kernels_;
  std::mutex environments_;
};

}  // namespace

Result run_matrix(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress,
                  const std::function<void(Result&)>& judge) {
  MatrixRun run(matrix, settings, progress);
  run.measure();
  judge(run.result());
  if (run.explain_failures()) judge(run.result());
  return std::move(run.result());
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
