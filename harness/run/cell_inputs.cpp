// What goes into a cell: the record of its set-up, and the files that it takes to another kernel.

#include "run/cell_inputs.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/programs.h"
#include "model/names.h"
#include "model/parameters.h"
#include "probe/attachment.h"
#include "run/cell.h"
#include "tracer/stack.h"
#include "workload/builtins.h"

namespace tracegate {
namespace {

std::string steps_text(const std::vector<Strings>& steps) {
  Strings texts;
  for (const Strings& step : steps) texts.push_back(shell_words(step));
  return join(texts, "; ");
}

// Adds to the cell's set-up and contents. What is at its default is left out.
void describe_workload(const Scenario& scenario, Cell& cell) {
  const Workload& workload = scenario.workload;
  const auto set = [&](const std::string& key, const std::string& text) {
    if (!text.empty()) cell.setup["workload." + key] = text;
  };
  set("builtin", workload.builtin);
  set("command", shell_words(workload.command));
  if (const auto& printed = workload.printed_operations) {
    set("operations", (printed->sum ? "the sum of " : "the last of ") + printed->regex);
  } else if (!workload.command.empty()) {
    set("operations", std::to_string(workload.operations));
  }
  const Surroundings& around = workload.surroundings;
  set("cgroup", around.cgroup ? "true" : "");
  for (const auto& [name, value] : around.cgroup.value_or(KernelSettings())) set("cgroup." + name, value);
  for (const auto& [name, value] : around.sysctl) set("sysctl." + name, value);
  for (const Mount& mount : around.mounts)
    set("mounts." + mount.at, std::string(trim(mount.type + " " + mount.options)));
  set("benchmark", workload.benchmark);
  set("benchmark_name", workload.benchmark_name);
  set("setup", steps_text(workload.setup));
  set("teardown", steps_text(workload.teardown));
  set("server", shell_words(workload.server));
  set("environment", shell_words(workload.environment));
  set(workload_key::ready, shell_words(workload.parameters.texts(workload_key::ready)));
  set(workload_key::filesystem, workload.parameters.text(workload_key::filesystem));
  set(workload_key::user, workload.parameters.text(workload_key::user));
  for (const auto& [key, setting] : workload.parameters.values) {
    if (const auto* number = std::get_if<std::int64_t>(&setting)) set(key, std::to_string(*number));
  }
  for (const OutputMetric& metric : workload.metrics) {
    set("metrics." + metric.name, fmt::format("{}{} in {}", metric.regex, metric.pointer, metric.unit));
  }
  for (const Strings& command : commands_of(workload)) {
    if (const auto program = find_program(command[0], scenario.folder)) {
      cell.contents[command[0]] = hash_file(*program);
    }
  }
}

// Empty for a setting that is as good as absent.
std::string setting_text(const Setting& setting) {
  if (const auto* flag = std::get_if<bool>(&setting)) return *flag ? "true" : "";
  if (const auto* count = std::get_if<std::int64_t>(&setting)) return std::to_string(*count);
  if (const auto* text = std::get_if<std::string>(&setting)) return *text;
  return shell_words(std::get<Strings>(setting));
}

void describe_tracer(Setup& setup, const std::string& prefix, const TracerSpec& tracer) {
  setup[prefix + "type"] = tracer.type;
  if (tracer.type != control_tracer) setup[prefix + "scope"] = name_of(tracer.scope);
  for (const auto& [key, setting] : tracer.settings.values) {
    if (std::string text = setting_text(setting); !text.empty()) setup[prefix + key] = std::move(text);
  }
}

// The files that a tracer's settings name, as written, and those that it needs besides.
Strings tracer_files(const TracerSpec& tracer, const fs::path& folder) {
  if (tracer.type == control_tracer) return {};
  Strings files;
  for (const TracerSpec& layer : layers_of(tracer)) {
    const TracerType& type = find_tracer_type(layer.type);
    for (const Key& key : type.schema.keys) {
      if (key.type == KeyType::file && layer.settings.has(key.name))
        files.push_back(layer.settings.text(key.name));
    }
    if (type.more_files != nullptr)
      std::ranges::move(type.more_files(layer.settings, folder), std::back_inserter(files));
    if (layer.type == probe_tracer)
      std::ranges::move(probe_files(layer.settings.text("file"), folder), std::back_inserter(files));
  }
  return files;
}

void carry_workload(const Scenario& scenario, Bundle& bundle) {
  const Workload& workload = scenario.workload;
  const fs::path folder = scenario.folder;
  std::vector<Strings> commands = commands_of(workload);
  if (needs_disk(workload) && bundle.find_program(disk_formatter, folder, "e2fsprogs"))
    commands.push_back({disk_formatter});
  for (const Strings& command : commands) {
    // The agent names the package of one that is missing.
    if (bundle.require_program(command[0], folder, workload.parameters.text(workload_key::package)))
      bundle.carry_command(command, folder);
  }
  if (workload.builtin == "exec") bundle.add_helper(exit_program);
  if (has_bare_form(workload.builtin)) bundle.add_helper(bare_program);
  if (workload.parameters.has(speed_up_parameter.name)) bundle.add_helper(speed_up_library);
  for (const std::string& file : workload.files) bundle.carry(folder / file);
}

// All cells of a scenario get the same files, so that their guests differ in the tracer alone.
std::vector<Bundle> scenario_bundles(const Matrix& matrix, const OpenKernel& kernel) {
  std::vector<Bundle> bundles(matrix.scenarios.size(), kernel.common_bundle(matrix.carried));
  if (!kernel.needs_carrying()) return bundles;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    const Scenario& scenario = matrix.scenarios[i];
    const fs::path folder = scenario.folder;
    carry_workload(scenario, bundles[i]);
    for (const TracerSpec& tracer : scenario.tracers) {
      for (const std::string& file : tracer_files(tracer, folder)) bundles[i].carry(folder / file);
    }
  }
  return bundles;
}

void carry_tools(const Tools& tools, const fs::path& folder, Bundle& bundle) {
  // The agent names the package of one that is missing.
  for (const auto& [program, package] : tools.packages) {
    if (!bundle.require_program(program, folder, package)) return;
  }
  for (const Strings& command : tools.commands) {
    if (bundle.find_program(command[0], folder)) bundle.carry_command(command, folder);
  }
  for (const std::string& file : tools.files) bundle.carry(folder / file);
  for (const std::string& file : tools.spare_files) {
    if (fs::exists(bundle.source_of(file))) bundle.carry(file);
  }
  if (tools.needs_settings) bundle.add_settings();
}

// Outside tools are large, so only the cells that run them get them.
std::map<const TracerSpec*, Bundle> tool_bundles(const Matrix& matrix, const std::vector<Bundle>& shared) {
  std::map<const TracerSpec*, Bundle> bundles;
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const fs::path folder = matrix.scenarios[i].folder;
    for (const TracerSpec& tracer : matrix.scenarios[i].tracers) {
      for (const TracerSpec& layer : layers_of(tracer)) {
        if (layer.type == control_tracer || !find_tracer_type(layer.type).tools) continue;
        carry_tools(find_tracer_type(layer.type).tools(layer.settings, folder), folder,
                    bundles.try_emplace(&tracer, shared[i]).first->second);
      }
    }
  }
  return bundles;
}

}  // namespace

Cell describe_cell(const std::string& label, const Scenario& scenario, const TracerSpec& tracer) {
  Cell cell{.kernel = label, .scenario = scenario.name, .tracer = tracer.name, .rules = tracer.rules};
  cell.problem = "the run was interrupted before this cell";

  describe_workload(scenario, cell);
  describe_tracer(cell.setup, "tracer.", tracer);
  for (const TracerSpec& layer : tracer.layers) {
    describe_tracer(cell.setup, "tracer." + layer.name + ".", layer);
    cell.layers.push_back({layer.name, layer.rules});
  }
  for (const Strings& files : {tracer_files(tracer, scenario.folder), scenario.workload.files}) {
    for (const std::string& file : files) {
      const fs::path path = fs::path(scenario.folder) / file;
      if (fs::is_regular_file(path)) cell.contents[file] = hash_file(path);
    }
  }
  return cell;
}

void describe_foreign_programs(Cell& cell, const Scenario& scenario, const Bundle& files) {
  for (const Strings& command : commands_of(scenario.workload)) {
    const std::optional<fs::path> program = files.find_program(command[0], scenario.folder);
    if (program && fs::exists(files.source_of(*program)))
      cell.contents[command[0]] = hash_file(files.source_of(*program));
  }
}

CellFiles::CellFiles(const Matrix& matrix, const std::vector<OpenKernel>& kernels) {
  for (const OpenKernel& kernel : kernels) {
    const auto alike =
        std::ranges::find_if(kernels, [&](const OpenKernel& one) { return one.takes_files_like(kernel); });
    if (&*alike != &kernel) {
      by_kernel_.push_back(by_kernel_[alike - kernels.begin()]);
      continue;
    }
    Bundles bundles{scenario_bundles(matrix, kernel)};
    if (kernel.needs_carrying()) bundles.with_tools = tool_bundles(matrix, bundles.by_scenario);
    by_kernel_.push_back(std::make_shared<const Bundles>(std::move(bundles)));
  }
}

const Bundle& CellFiles::of(std::size_t kernel, std::size_t scenario, const TracerSpec& tracer) const {
  const Bundles& bundles = *by_kernel_[kernel];
  const auto own = bundles.with_tools.find(&tracer);
  return own == bundles.with_tools.end() ? bundles.by_scenario[scenario] : own->second;
}

}  // namespace tracegate
