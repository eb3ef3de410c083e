#include "run/workload_needs.h"

#include <fmt/core.h>

#include "base/hash.h"
#include "base/programs.h"
#include "model/parameters.h"
#include "sys/machine.h"
#include "sys/mailbox.h"
#include "workload/builtins.h"

namespace tracegate {
namespace {

std::string steps_text(const std::vector<Strings>& steps) {
  Strings texts;
  for (const Strings& step : steps) texts.push_back(shell_words(step));
  return join(texts, "; ");
}

}  // namespace

void carry_workload(const Scenario& scenario, Bundle& bundle) {
  const Workload& workload = scenario.workload;
  const fs::path folder = scenario.folder;
  std::vector<Strings> commands = commands_of(workload);
  if (needs_disk(workload)) commands.push_back({disk_formatter});
  for (const Strings& command : commands) {
    // The agent names the package of one that is missing.
    if (find_program(command[0], folder)) bundle.carry_command(command, folder);
  }
  const auto add_helper = [&](const char* name) {
    bundle.add_program_as(helper_program(name), fs::path(mailbox::folder) / name);
  };
  if (workload.builtin == "exec") add_helper(exit_program);
  if (has_bare_form(workload.builtin)) add_helper(bare_program);
  for (const std::string& file : workload.files) bundle.carry(folder / file);
}

void describe_workload(const Scenario& scenario, Cell& cell) {
  const Workload& workload = scenario.workload;
  const auto set = [&](const std::string& key, const std::string& text) {
    if (!text.empty()) cell.setup["workload." + key] = text;
  };
  set("builtin", workload.builtin);
  set("command", shell_words(workload.command));
  if (!workload.command.empty()) set("operations", std::to_string(workload.operations));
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

}  // namespace tracegate
