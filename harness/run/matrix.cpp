#include "run/matrix.h"

#include <fmt/format.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "judge/baseline/baseline_cell.h"
#include "judge/statistics/round_noise.h"
#include "machine/profile_file.h"
#include "model/config_text.h"
#include "model/footprint.h"
#include "run/cause_lines.h"
#include "run/cell.h"
#include "run/cell_inputs.h"
#include "run/cell_kernel.h"
#include "run/jobs.h"
#include "run/overhead.h"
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

std::vector<Place> lay_out(const Matrix& matrix, Result& result) {
  result.machine = matrix.machine;
  result.rate = matrix.rate;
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

// One for each architecture that is counted.
void choose_machines(const Matrix& matrix, const std::vector<OpenKernel>& kernels, Result& result) {
  std::map<std::string, MachineProfile> needed;
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    if (!kernels[index].userland()) continue;
    const Architecture& architecture = kernels[index].userland()->architecture();
    result.kernels[index].environment.architecture = architecture.uname;
    if (kernels[index].choice().clock == Clock::instructions && !needed.contains(architecture.uname))
      needed.emplace(architecture.uname, usual_machine_profile(architecture));
  }
  if (!matrix.machine || needed.empty()) return;
  if (needed.erase(matrix.machine->architecture) == 0) {
    // Another shard may have such a guest.
    if (matrix.is_machine_chosen && matrix.left_out.empty())
      throw InputError(fmt::format("--machine: {} is for {}, and no guest is", matrix.machine->name,
                                   matrix.machine->architecture));
    result.machine = needed.extract(needed.begin()).mapped();
  }
  for (const auto& [architecture, machine] : needed) result.other_machines.push_back(machine);
}

enum class Purpose { figures, profile, footprint };

class MatrixRun {
 public:
  MatrixRun(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress)
      : matrix_(matrix),
        settings_(settings),
        progress_(progress),
        kernels_(fetch_kernels(matrix.kernels, settings)),
        files_(matrix, kernels_),
        places_(lay_out(matrix, result_)),
        own_controls_(places_.size()),
        control_functions_(places_.size()) {
    choose_machines(matrix, kernels_, result_);
    for (std::size_t index = 0; index < places_.size(); ++index) {
      const auto& [kernel, scenario, tracer, control] = places_[index];
      if (kernels_[kernel].userland() && kernels_[kernel].userland()->is_foreign())
        describe_foreign_programs(result_.cells[index], matrix.scenarios[scenario],
                                  files_.of(kernel, scenario, *tracer));
    }
    start_kernels(kernels_, settings);
    for (const OpenKernel& kernel : kernels_) cell_kernels_.emplace_back(kernel, settings);
  }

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
    derive_overheads();
  }

  // A guest's run repeats exactly, so a second run with call stacks explains the first, and measures an
  // overhead that noise hid there. Returns whether any cell needed one.
  bool profile_doubtful_cells() {
    const std::vector<std::size_t> cells =
        interrupt_signal() == 0 ? cells_to_profile() : std::vector<std::size_t>();
    if (cells.empty()) return false;
    until_interrupted([&] {
      count_in_parallel(cells, {cells.begin(), cells.end()}, [&](std::size_t index) {
        record_profile(result_.cells[index], count(index, Purpose::profile));
      });
    });
    derive_overheads();
    return true;
  }

  void add_source_lines() {
    for (std::size_t index = 0; index < places_.size(); ++index)
      locate_cause(result_.cells[index], kernels_[places_[index].kernel].image().debug_image);
  }

 private:
  Clock clock_of(std::size_t index) const { return matrix_.kernels[places_[index].kernel].clock; }

  std::vector<std::size_t> cells_on(Clock clock) const {
    std::vector<std::size_t> cells(places_.size());
    std::iota(cells.begin(), cells.end(), 0);
    std::erase_if(cells, [&](std::size_t index) { return clock_of(index) != clock; });
    return cells;
  }

  // Load on the host does not change an instruction count, so these cells run in parallel.
  void count_instructions() {
    const bool explains = matrix_.explained.contains(Clock::instructions);
    std::set<std::size_t> profiled;
    for (const std::size_t index : cells_on(Clock::instructions)) {
      if (explains || matrix_.profiled.contains(result_.cells[index].path()))
        profiled.insert({index, places_[index].control});
    }
    count_in_parallel(cells_on(Clock::instructions), profiled, [&](std::size_t index) {
      const Reply reply = count(index, profiled.contains(index) ? Purpose::profile : Purpose::figures);
      record_reply(result_.cells[index], Clock::instructions, reply);
      note_environment(index, reply);
      add_footprint(index);
    });
  }

  Reply count(std::size_t index, Purpose purpose) {
    if (own_controls_[index] && control_functions_[index].empty()) count_own_control(index, purpose);
    MeasureRequest request = request_for(index, purpose);
    request.counts_memory = wants_memory(result_.cells[index]);
    if (purpose == Purpose::profile && index != places_[index].control)
      request.control_functions = control_functions_[own_controls_[index] ? index : places_[index].control];
    Reply reply = ask(index, request);
    if (!reply.measurement) return reply;
    if (index == places_[index].control) control_functions_[index] = reply.measurement->functions_run;
    if (reply.measurement->kept_libc && !own_controls_[index]) {
      // It was worked out against the wrong control.
      reply.measurement->tracer_cost.clear();
      if (auto& events = reply.measurement->cpu_events) events->tracer_cost.reset();
      count_own_control(index, purpose);
    }
    return reply;
  }

  void count_own_control(std::size_t index, Purpose purpose) {
    const std::size_t control = places_[index].control;
    MeasureRequest request = request_for(control, purpose);
    request.keeps_libc = true;
    const Reply reply = ask(control, request);
    if (!own_controls_[index]) record_reply(own_controls_[index].emplace(), Clock::instructions, reply);
    if (reply.measurement) control_functions_[index] = reply.measurement->functions_run;
  }

  void derive_overheads() {
    for (const std::size_t index : cells_on(Clock::instructions)) {
      if (index == places_[index].control) continue;
      const std::optional<Cell>& own = own_controls_[index];
      if (own) result_.cells[index].samples.control_cost = own->samples.cost;
      derive_overhead(result_.cells[index], own ? *own : result_.cells[places_[index].control]);
    }
  }

  // Cells on the wall clock run one at a time, or they would slow each other down.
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
          Reply reply = ask(index, request_for(index, Purpose::figures, visit));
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
        record_profile(cell, ask(index, request_for(index, Purpose::profile,
                                                    {.known_cost = cell.metrics.at(metric::cost).value})));
      add_footprint(index);
    });
  }

  void note_environment(std::size_t index, const Reply& reply) {
    const std::lock_guard lock(environments_);
    if (reply.environment) result_.kernels[places_[index].kernel].environment = *reply.environment;
  }

  void add_footprint(std::size_t index) {
    Cell& cell = result_.cells[index];
    if (wants_footprint(cell))
      record_footprint(cell, clock_of(index), ask(index, request_for(index, Purpose::footprint)));
  }

  // Also when a cell runs again for its profile, since a longer request would move all that follows it.
  static bool wants_memory(const Cell& cell) {
    const auto& gated = cell.rules.gate.metrics;
    return cell.is_control() || gated.contains(metric::memory_allocated) ||
           gated.contains(metric::memory_retained);
  }

  bool wants_footprint(const Cell& cell) const {
    const auto is_gated = [&](std::string_view name) {
      return cell.rules.gate.metrics.contains(std::string(name));
    };
    return cell.outcome == Outcome::measured && !cell.is_control() &&
           (matrix_.footprint || std::ranges::any_of(footprint_metrics, is_gated));
  }

  MeasureRequest request_for(std::size_t index, Purpose purpose, const Visit& visit = {}) const {
    const Place& place = places_[index];
    return {clock_of(index),
            matrix_.scenarios[place.scenario].workload,
            *place.tracer,
            purpose == Purpose::profile,
            purpose == Purpose::footprint,
            visit};
  }

  Reply ask(std::size_t index, const MeasureRequest& measure) {
    const Place& place = places_[index];
    const Bundle& files = files_.of(place.kernel, place.scenario, *place.tracer);
    if (!files.lack().empty()) return {.outcome = Outcome::unsupported, .problem = files.lack()};
    return cell_kernels_[place.kernel].measure(
        {.folder = matrix_.scenarios[place.scenario].folder, .measure = measure}, files);
  }

  // Each cell that has failed, improved or is at a step, or whose overhead is hidden, its twin on the
  // reference kernel, and their controls; but none that has all that a profile gives.
  std::vector<std::size_t> cells_to_profile() const {
    std::set<std::size_t> wanted;
    const std::size_t per_kernel = places_.size() / matrix_.kernels.size();
    for (const std::size_t index : cells_on(Clock::instructions)) {
      const Cell& cell = result_.cells[index];
      const bool is_hidden =
          hides_overhead(cell.setup, cell.metrics) && !cell.metrics.contains(metric::tracer_cost);
      const bool is_undecided = cell.judgement.undecided && !cell.is_control();
      const bool has_changed = cell.judgement.status == Status::fail || cell.judgement.improved ||
                               std::ranges::any_of(result_.steps, [&](const TrendStep& step) {
                                 return step.scenario == cell.scenario && step.tracer == cell.tracer &&
                                        is_one_of(cell.kernel, {step.from, step.to});
                               });
      if (invalid_figures(cell) || !(has_changed || is_undecided || is_hidden)) continue;
      wanted.insert({index, places_[index].control});
      for (std::size_t kernel = 0; kernel < matrix_.kernels.size(); ++kernel) {
        if (!matrix_.kernels[kernel].is_reference && !matrix_.kernels[places_[index].kernel].is_reference)
          continue;
        const std::size_t twin = kernel * per_kernel + index % per_kernel;
        wanted.insert({twin, places_[twin].control});
      }
    }
    std::erase_if(wanted, [&](std::size_t index) {
      const Cell& cell = result_.cells[index];
      return cell.outcome != Outcome::measured || (!cell.profile.empty() && !own_controls_[index]);
    });
    return {wanted.begin(), wanted.end()};
  }

  // A traced cell's profile needs that of its control, so those controls go first. The others go last, where
  // cells as short as they are leave the fewest CPUs idle.
  void count_in_parallel(std::vector<std::size_t> cells, const std::set<std::size_t>& profiled,
                         const std::function<void(std::size_t)>& work) {
    std::ranges::stable_sort(cells, {}, [&](std::size_t index) {
      return index != places_[index].control ? 0 : profiled.contains(index) ? -1 : 1;
    });
    std::vector<std::atomic<bool>> is_pending(places_.size());
    for (const std::size_t index : cells) is_pending[index] = true;
    for_each_cell(cells, settings_.jobs, [&](std::size_t index) {
      const auto release = [](std::atomic<bool>* pending) {
        *pending = false;
        pending->notify_all();
      };
      const std::unique_ptr<std::atomic<bool>, decltype(release)> done(&is_pending[index]);
      if (profiled.contains(index) && index != places_[index].control)
        is_pending[places_[index].control].wait(true);
      work(index);
    });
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
  std::vector<OpenKernel> kernels_;
  CellFiles files_;
  std::vector<Place> places_;
  std::deque<CellKernel> cell_kernels_;
  // These two are by cell. A cell whose workload had to keep libc gets a control of its own that does too.
  // The functions that ran in a control are stored at its index, or at that of the cell which owns it.
  std::vector<std::optional<Cell>> own_controls_;
  std::vector<Strings> control_functions_;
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
  if (run.profile_doubtful_cells()) judge(run.result());
  run.add_source_lines();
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
      for (const std::string& word : {tracer.name, tracer.type}) add_once(known, word);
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
