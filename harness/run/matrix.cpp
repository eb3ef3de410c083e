#include "run/matrix.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "judge/baseline_cell.h"
#include "model/config_text.h"
#include "model/footprint.h"
#include "run/cell.h"
#include "run/jobs.h"
#include "run/tool_modules.h"
#include "run/workload_needs.h"
#include "sys/waiting.h"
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
  if (!needs_carrying(matrix.kernels)) return bundles;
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
  for (std::size_t i = 0; needs_carrying(matrix.kernels) && i < shared.size(); ++i) {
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
      if (matrix.left_out.contains(choice.spec.label + "/" + matrix.scenarios[scenario].name)) continue;
      const std::size_t control = places.size();
      for (const TracerSpec& tracer : matrix.scenarios[scenario].tracers) {
        places.push_back({kernel, scenario, &tracer, control});
        result.cells.push_back(describe_cell(choice.spec.label, matrix.scenarios[scenario], tracer));
        const auto planted = matrix.planted.find(matrix.scenarios[scenario].name + "/" + tracer.name);
        if (planted != matrix.planted.end() && !choice.is_reference)
          result.cells.back().planted = planted->second;
      }
    }
  }
  return places;
}

// What a request to the agent is for.
enum class Errand { figures, profile, footprint };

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

  void measure(const Sampler::Judge& judge) {
    until_interrupted([&] {
      count_instructions();
      sample_wall_time(judge);
    });
    for (std::size_t index = 0; index < kernels_.size(); ++index) {
      KernelRun& kernel = result_.kernels[index];
      until_interrupted(
          [&] { kernel.config = kernels_[index].config(kernel.environment.release, settings_.cell_limit); });
      kernel.environment.config_hash = hash_config(kernel.config);
    }
    for (const std::size_t index : cells_on(Clock::instructions)) {
      if (index != places_[index].control) {
        derive_overhead(result_.cells[index], result_.cells[places_[index].control]);
      }
    }
  }

  // A guest repeats itself, so a second run explains the first. Returns whether there was anything to
  // explain.
  bool explain_failures() {
    if (matrix_.explained.contains(Clock::instructions) || interrupt_signal() != 0) return false;
    const std::vector<std::size_t> cells = cells_that_explain_failures();
    until_interrupted([&] {
      for_each_cell(cells, settings_.jobs, [&](std::size_t index) {
        record_profile(result_.cells[index], ask(index, Errand::profile));
      });
    });
    return !cells.empty();
  }

 private:
  Clock clock_of(std::size_t index) const { return matrix_.kernels[places_[index].kernel].clock; }

  std::vector<std::size_t> cells_on(Clock clock) const {
    std::vector<std::size_t> cells(places_.size());
    std::iota(cells.begin(), cells.end(), 0);
    std::erase_if(cells, [&](std::size_t index) { return clock_of(index) != clock; });
    return cells;
  }

  // An instruction count does not care what else runs.
  void count_instructions() {
    const bool explains = matrix_.explained.contains(Clock::instructions);
    for_each_cell(cells_on(Clock::instructions), settings_.jobs, [&](std::size_t index) {
      const Reply reply = ask(index, explains ? Errand::profile : Errand::figures);
      record_reply(result_.cells[index], Clock::instructions, reply);
      note_environment(index, reply);
      add_footprint(index);
    });
  }

  // Wall time does, so these cells run alone.
  void sample_wall_time(const Sampler::Judge& judge) {
    std::vector<std::size_t> cells = cells_on(Clock::wall);
    if (cells.empty()) return;
    std::map<std::size_t, Target::Findings> watches;
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      if (matrix_.kernels[kernel].clock == Clock::wall) watches[kernel] = kernels_[kernel].watch();
    }
    Sampler sampler(result_, matrix_.sampling, std::random_device()());
    sampler.run(
        [&](std::size_t index, const Visit& visit) {
          progress_(result_.cells[index], sampler.cells_done(), sampler.cells(), false);
          const auto start = std::chrono::steady_clock::now();
          Reply reply = ask(index, Errand::figures, visit);
          note_environment(index, reply);
          return Sampler::Visited{std::move(reply), std::chrono::steady_clock::now() - start};
        },
        judge);
    for (const auto& [kernel, findings] : watches) result_.kernels[kernel].warnings = findings();

    const bool explains = matrix_.explained.contains(Clock::wall);
    std::erase_if(cells, [&](std::size_t index) {
      const Cell& cell = result_.cells[index];
      return cell.outcome != Outcome::measured || !(explains || wants_footprint(cell));
    });
    for_each_cell(cells, 1, [&](std::size_t index) {
      Cell& cell = result_.cells[index];
      if (explains)
        record_profile(cell,
                       ask(index, Errand::profile, {.known_cost = cell.metrics.at(metric::cost).value}));
      add_footprint(index);
    });
  }

  void note_environment(std::size_t index, const Reply& reply) {
    const std::lock_guard lock(environments_);
    if (reply.environment) result_.kernels[places_[index].kernel].environment = *reply.environment;
  }

  void add_footprint(std::size_t index) {
    Cell& cell = result_.cells[index];
    if (wants_footprint(cell)) record_footprint(cell, clock_of(index), ask(index, Errand::footprint));
  }

  bool wants_footprint(const Cell& cell) const {
    const auto is_gated = [&](std::string_view name) {
      return cell.rules.gate.metrics.contains(std::string(name));
    };
    return cell.outcome == Outcome::measured && !cell.is_control() &&
           (matrix_.footprint || std::any_of(footprint_metrics.begin(), footprint_metrics.end(), is_gated));
  }

  Reply ask(std::size_t index, Errand errand, const Visit& visit = {}) const {
    const Place& place = places_[index];
    const Scenario& scenario = matrix_.scenarios[place.scenario];
    const Request request{
        .folder = scenario.folder,
        .measure = MeasureRequest{clock_of(index), scenario.workload, *place.tracer,
                                  errand == Errand::profile, errand == Errand::footprint, visit}};
    const auto own = tool_bundles_.find(place.tracer);
    const Bundle& files = own == tool_bundles_.end() ? bundles_[place.scenario] : own->second;
    return ask_with_modules(kernels_[place.kernel], request, files, settings_);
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

  void for_each_cell(const std::vector<std::size_t>& cells, unsigned jobs,
                     const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> done = 0;
    run_jobs(cells.size(), jobs, [&](std::size_t i) {
      const Cell& cell = result_.cells[cells[i]];
      progress_(cell, done, cells.size(), cell.outcome == Outcome::measured);
      work(cells[i]);
      ++done;
    });
  }

  void until_interrupted(const std::function<void()>& work) const {
    try {
      work();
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

std::size_t Matrix::cells_per_kernel() const {
  std::size_t cells = 0;
  for (const Scenario& scenario : scenarios) cells += scenario.tracers.size();
  return cells;
}

Result run_matrix(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress,
                  const std::function<void(Result&)>& judge) {
  MatrixRun run(matrix, settings, progress);
  run.measure(judge);
  judge(run.result());
  if (run.explain_failures()) judge(run.result());
  return std::move(run.result());
}

Result unmeasured_result(const Matrix& matrix) {
  Result result;
  lay_out(matrix, result);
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
