// Presets: settings of `command` that come with tracegate, as the files of presets/.

#include "tracer/tool/preset.h"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/programs.h"
#include "sys/bpf.h"
#include "sys/lockdown.h"
#include "toml/field.h"
#include "tracefs/tracefs.h"
#include "tracer/tool/command.h"
#include "tracer/tool/command_module.h"

namespace tracegate {
namespace {

struct PresetFile {
  std::string_view type;
  std::string_view text;
};

constexpr auto preset_files = std::to_array<PresetFile>({
#include "presets.inc"
});

// The keys of `command` that a scenario may give any preset. Lists are added to the preset's own.
constexpr auto shared_keys = std::to_array<Key>({{"seen", KeyType::text},
                                                 {"lost", KeyType::text},
                                                 {"files", KeyType::texts},
                                                 {"environment", KeyType::texts},
                                                 {"timeout", KeyType::text},
                                                 {"max_round", KeyType::count}});

// A key of the preset's own, which fills in the placeholder of its name.
struct Parameter {
  std::string name;
  KeyType type = KeyType::text;
  bool required = false;
  Strings fallback;
  std::optional<std::string> separator;  // joins a list into one word; without it, each gets a word
};

using Programs = std::map<std::string, std::string>;  // and their packages

struct Preset {
  Settings command;
  std::vector<Parameter> parameters;
  std::map<Scope, Strings> scopes;  // the words for {scope}; empty if the tool has no such notion
  Programs programs;
  std::map<std::string, std::string> tracefs;  // files that it needs, and the options that bring them
  bool needs_bpf = false;
  std::optional<ModuleRecipe> module;
  Programs builders;  // of the module; a guest does not need them
};

Strings texts_of(const Field& field) {
  if (!field.node().is<TomlNode::Array>()) return {field.text()};
  Strings texts;
  for (const Field& element : field.list()) texts.push_back(element.text());
  return texts;
}

Parameter read_parameter(const Field& table) {
  static const std::map<std::string, KeyType> types{{"text", KeyType::text},
                                                    {"texts", KeyType::texts},
                                                    {"count", KeyType::count},
                                                    {"file", KeyType::file},
                                                    {"flag", KeyType::flag}};
  Parameter parameter{table.key(), types.at(table.find("type").value().text())};
  if (const auto field = table.find("required")) parameter.required = field->flag();
  if (const auto field = table.find("default")) parameter.fallback = texts_of(*field);
  if (const auto field = table.find("join")) parameter.separator = field->text();
  return parameter;
}

void read_build(const Field& table, Preset& preset) {
  ModuleRecipe& recipe = preset.module.emplace();
  recipe.command = texts_of(table.find("command").value());
  recipe.file = table.find("file").value().text();
  if (const auto field = table.find("package")) recipe.package = field->text();
  if (const auto field = table.find("mismatch")) recipe.mismatch = field->text();
  const Field programs = table.find("programs").value();
  for (const Field& entry : programs.entries()) preset.builders[entry.key()] = entry.text();
  preset.command.values["module"] = recipe.file;
}

Preset read_preset(const PresetFile& source) {
  const TextFile file{fmt::format("presets/{}.toml", source.type), std::string(source.text)};
  const TomlNode root = parse_toml(file, {});
  Preset preset;
  for (const Field& field : Field(file, root).entries()) {
    const std::string& key = field.key();
    if (key == "needs_bpf") {
      preset.needs_bpf = field.flag();
    } else if (key == "build") {
      read_build(field, preset);
    } else if (field.node().is<TomlNode::Array>()) {
      preset.command.values[key] = texts_of(field);
    } else if (field.node().is<std::int64_t>()) {
      preset.command.values[key] = field.count(std::numeric_limits<std::int32_t>::max());
    } else if (!field.node().is<TomlNode::Table>()) {
      preset.command.values[key] = field.text();
    } else {
      for (const Field& entry : field.entries()) {
        if (key == "keys") preset.parameters.push_back(read_parameter(entry));
        if (key == "scope")
          preset.scopes[entry.key() == "system" ? Scope::system : Scope::workload] = texts_of(entry);
        if (key == "programs") preset.programs[entry.key()] = entry.text();
        if (key == "needs_tracefs") preset.tracefs[entry.key()] = entry.text();
      }
    }
  }
  return preset;
}

// Null if the type is no preset.
const Preset* find_preset(std::string_view type) {
  static const auto presets = [] {
    std::map<std::string_view, Preset> all;
    for (const PresetFile& file : preset_files) all.emplace(file.type, read_preset(file));
    return all;
  }();
  const auto found = presets.find(type);
  return found == presets.end() ? nullptr : &found->second;
}

Strings values_of(const Parameter& parameter, const Settings& settings) {
  const std::string& name = parameter.name;
  const Strings values = !settings.has(name)                ? parameter.fallback
                         : parameter.type == KeyType::texts ? settings.texts(name)
                         : parameter.type == KeyType::count ? Strings{std::to_string(*settings.count(name))}
                                                            : Strings{settings.text(name)};
  return parameter.separator && !values.empty() ? Strings{join(values, *parameter.separator)} : values;
}

// A word that has the placeholder comes once for each value, and so not at all without one.
Strings substitute(const Strings& words, const std::string& name, const Strings& values) {
  Strings result;
  for (const std::string& word : words) {
    if (!contains(word, "{" + name + "}")) {
      result.push_back(word);
      continue;
    }
    for (const std::string& value : values) result.push_back(fill_in(word, {{name, value}}));
  }
  return result;
}

Strings with_parameters(Strings words, const Preset& preset, const Settings& settings) {
  for (const Parameter& parameter : preset.parameters) {
    if (parameter.name != "script" && parameter.type != KeyType::flag)
      words = substitute(words, parameter.name, values_of(parameter, settings));
  }
  return words;
}

void require_programs(const Programs& programs) {
  for (const auto& [program, package] : programs) require_program(program, package, ".");
}

void require_kernel(const Preset& preset) {
  if (preset.module) require_modules();
  if (preset.needs_bpf) {
    require_bpf();
    require_readable_kernel("this tool's BPF programs to read the kernel");
  }
  for (const auto& [file, option] : preset.tracefs) Tracefs::open().require(file, file, option);
}

Settings prepare(std::string_view type, const Settings& settings, Scope scope) {
  require_programs(find_preset(type)->programs);
  require_kernel(*find_preset(type));
  return expand_preset(type, settings, scope);
}

Tools tools_of(std::string_view type, const Settings& settings, const fs::path& folder) {
  const Preset& preset = *find_preset(type);
  Tools tools = command_tools(expand_preset(type, settings, Scope::workload), folder);
  // Another release of the tool may not have the preset's own.
  tools.spare_files = preset.command.texts("files");
  std::erase_if(tools.files, [&](const std::string& file) { return is_one_of(file, tools.spare_files); });
  tools.packages = preset.programs;
  for (const auto& [program, package] : preset.programs) tools.commands.push_back({program});
  return tools;
}

// A TracerType holds plain functions, so each preset needs its own.
template <std::size_t index>
TracerType preset_type() {
  static constexpr std::string_view type = preset_files[index].type;
  std::vector<Key> keys;
  for (const Parameter& own : find_preset(type)->parameters)
    keys.push_back({own.name, own.type, own.required});
  append(keys, shared_keys);
  const auto check = [](const Settings& settings) {
    return check_command(expand_preset(type, settings, Scope::workload));
  };
  const auto attach = [](const Attachment& given) {
    const Settings settings = prepare(type, given.settings, given.pid ? Scope::workload : Scope::system);
    return attach_command({settings, given.pid, given.cpu, given.symbols, given.warnings, given.in_guest,
                           given.program, given.wrapper});
  };
  const auto examine = [] {
    require_kernel(*find_preset(type));
    return std::string(find_preset(type)->module ? "a preset of command, if its module builds for this kernel"
                                                 : "a preset of command");
  };
  const auto tools = std::bind_front(tools_of, type);
  const auto wrap = [](const Settings& settings, Scope scope, const fs::path& program,
                       const fs::path& folder) {
    return wrap_in_command(prepare(type, settings, scope), program, folder);
  };
  return {{type, keys, check, command_reports}, attach, examine, command_script_file, tools, wrap};
}

template <std::size_t... index>
void add_presets(std::vector<TracerType>& types, std::index_sequence<index...> /*indices*/) {
  (types.push_back(preset_type<index>()), ...);
}

}  // namespace

Settings expand_preset(std::string_view type, const Settings& settings, Scope scope) {
  const Preset& preset = *find_preset(type);
  if (!preset.scopes.empty() && !preset.scopes.contains(scope)) {
    throw Unsupported(fmt::format(R"({} watches only the workload; remove scope = "system")", type));
  }
  Settings expanded = preset.command;
  for (auto& [key, setting] : expanded.values) {
    Strings* const words = std::get_if<Strings>(&setting);
    if (words == nullptr) continue;
    if (!preset.scopes.empty()) *words = substitute(*words, "scope", preset.scopes.at(scope));
    *words = with_parameters(*words, preset, settings);
  }
  for (const char* key : {"script", "module"}) {
    if (settings.has(key)) expanded.values[key] = settings.text(key);
  }
  for (const Key& key : shared_keys) {
    if (!settings.has(key.name)) continue;
    Setting setting = settings.values.find(key.name)->second;
    if (Strings* const given = std::get_if<Strings>(&setting)) {
      const Strings own = expanded.texts(key.name);
      given->insert(given->end(), own.begin(), own.end());
    }
    expanded.values[std::string(key.name)] = setting;
  }
  return expanded;
}

std::optional<ModuleRecipe> preset_module(std::string_view type, const Settings& settings,
                                          const fs::path& folder) {
  const Preset* const preset = find_preset(type);
  if (preset == nullptr || !preset->module) return std::nullopt;
  require_preset_tools(type);
  ModuleRecipe recipe = *preset->module;
  recipe.command = with_parameters(recipe.command, *preset, settings);
  recipe.script = command_script(settings, folder);
  recipe.debug_info = settings.flag("debug_info");
  for (const Programs* programs : {&preset->programs, &preset->builders}) {
    for (const auto& [program, package] : *programs)
      recipe.programs.push_back(find_program(program, ".").value());
  }
  return recipe;
}

void require_preset_tools(std::string_view type) {
  const Preset* const preset = find_preset(type);
  if (preset == nullptr) return;
  require_programs(preset->programs);
  require_programs(preset->builders);
}

std::vector<TracerType> with_outside_tracers(std::vector<TracerType> types) {
  types.push_back(command_type());
  add_presets(types, std::make_index_sequence<preset_files.size()>());
  return types;
}

}  // namespace tracegate
