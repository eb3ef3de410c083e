#include "scenario/scenario.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "model/matrix_size.h"
#include "scenario/keys.h"
#include "scenario/tables.h"
#include "toml/values.h"

namespace tracegate {
namespace {

constexpr std::size_t most_tracers = 1000;

// The file of each scenario so far, by the scenario's name.
using TakenNames = std::map<std::string, fs::path>;

std::string claim_name(const Field& root, const fs::path& file, const std::string& suffix,
                       TakenNames& taken) {
  const auto field = root.find("name");
  const Field& place = field ? *field : root;
  const std::string stem = field ? read_name(*field) : file.stem().string();
  const char* const add_name = R"(add name = "..." at the top of the file)";
  if (!is_plain_name(stem))
    root.fail(fmt::format("the file's name '{}' cannot name a scenario", stem), add_name);
  std::string name = stem + suffix;
  if (!is_plain_name(name)) place.fail(fmt::format("'{}' cannot name a scenario", name), name_rule);
  const auto [first, is_new] = taken.emplace(name, file);
  if (!is_new && first->second == file) {
    place.fail(fmt::format("two benchmarks would both be named '{}'", name),
               "rename one, or leave it out with 'filter'");
  }
  if (!is_new) {
    place.fail(fmt::format("there is already a scenario named '{}', in {}", name, first->second.string()),
               field ? "choose another name" : add_name);
  }
  return name;
}

// The control and then each tracer, each under the scenario's gate.
std::vector<TracerSpec> read_cells(const Field& root, const fs::path& folder, const Vocabulary& vocabulary) {
  Faults faults;
  GateTable gate;
  if (const auto table = root.find("gate")) faults.attempt([&] { gate = GateTable(*table, vocabulary); });

  std::vector<TracerSpec> cells(1);
  cells.front().name = cells.front().type = control_tracer;
  std::vector<Field> tables;
  if (const auto array = root.find("tracer")) faults.attempt([&] { tables = array->tables(); });
  if (tables.size() > most_tracers)
    tables[most_tracers].fail("the scenario has more tracers than the limit of 1,000");
  for (const Field& table : tables) {
    faults.attempt([&] { cells.push_back(read_tracer(table, folder, cells, vocabulary)); });
  }
  // A metric cannot be called unreported while a tracer is missing.
  faults.raise_if_any();

  gate.check_metrics(cells, vocabulary);
  for (TracerSpec& cell : cells) gate.apply_to(cell, vocabulary);
  return cells;
}

std::vector<Scenario> read_scenarios(const fs::path& path, Vocabulary vocabulary, TakenNames& taken) {
  const TextFile file = read_text_file(path);
  const TomlNode tree = parse_toml(file, {"tracer"});
  const Field root(file, tree);
  // First and alone: a misspelt table would also be reported as missing.
  check_top_level_keys(root, vocabulary);

  Scenario scenario;
  scenario.folder = real_path(fs::absolute(path).parent_path());
  Faults faults;
  if (const auto field = root.find("description")) {
    faults.attempt([&] { scenario.description = field->text_or_empty(); });
  }
  WorkloadVariants variants(1);
  faults.attempt([&] {
    const auto table = root.find("workload");
    if (!table) root.fail("the scenario has no [workload]", "add one, with 'builtin' or 'command' under it");
    vocabulary.workload_metrics = workload_metrics(*table);
    variants = read_workload(*table, scenario.folder, vocabulary);
  });
  Strings names;
  faults.attempt([&] {
    for (const WorkloadVariant& variant : variants)
      names.push_back(claim_name(root, path, variant.suffix, taken));
  });
  faults.attempt([&] { scenario.tracers = read_cells(root, scenario.folder, vocabulary); });
  faults.raise_if_any();

  check_matrix_size(variants.size() * scenario.tracers.size(), "cells");
  std::vector<Scenario> scenarios(variants.size(), scenario);
  for (std::size_t i = 0; i < variants.size(); ++i) {
    scenarios[i].name = names[i];
    scenarios[i].workload = variants[i].workload;
  }
  return scenarios;
}

bool is_no_scenario(const fs::path& file) {
  std::error_code error;
  return !has_extension(file, ".toml") || file.filename().string().starts_with('.') ||
         fs::is_directory(file, error);
}

std::vector<fs::path> scenario_files(const fs::path& path) {
  std::vector<fs::path> files = input_files(path, is_no_scenario);
  if (files.empty()) {
    fail_path(path, "the folder holds no scenario",
              "a scenario is a *.toml file; subfolders are not searched");
  }
  return files;
}

}  // namespace

const TracerSchema& Vocabulary::schema_of(std::string_view type) const {
  return *std::ranges::find(tracers, type, &TracerSchema::type);
}

std::vector<Scenario> load_scenarios(const std::vector<fs::path>& files_or_folders,
                                     const Vocabulary& vocabulary) {
  std::vector<Scenario> scenarios;
  std::size_t cells = 0;
  std::set<fs::path> loaded;
  TakenNames taken;
  Faults faults;
  for (const fs::path& path : files_or_folders) {
    std::vector<fs::path> files;
    faults.attempt([&] { files = scenario_files(path); });
    for (const fs::path& file : files) {
      if (!loaded.insert(real_path(file)).second) continue;
      faults.attempt([&] {
        for (Scenario& scenario : read_scenarios(file, vocabulary, taken))
          cells += scenarios.emplace_back(std::move(scenario)).tracers.size();
      });
      check_matrix_size(cells, "cells");
    }
  }
  faults.raise_if_any();
  return scenarios;
}

}  // namespace tracegate
