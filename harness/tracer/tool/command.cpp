// The settings of an outside tracer, and the commands that they stand for.

#include "tracer/tool/command.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <regex>

#include "base/error.h"
#include "base/programs.h"
#include "base/units.h"
#include "model/result.h"
#include "tracer/bpf/script_headers.h"

namespace tracegate {
namespace {

constexpr const char* workload_word = "{workload}";

bool mentions(const Settings& settings, std::string_view placeholder) {
  return contains(join(settings.texts("command"), " ") + settings.text("script"), placeholder);
}

std::optional<SettingProblem> check_start(const Settings& settings) {
  const Strings command = settings.texts("command");
  for (const std::string& word : command) {
    if (!contains(word, workload_word)) continue;
    if (word != workload_word || &word != &command.back() || command.size() == 1) {
      return SettingProblem{"command", word, "{workload} must be the last word, after the tool's own"};
    }
  }
  if (is_bpf_agent(settings)) {
    for (const char* key : {"ready", "ready_file", "lost", "report", "flush", "poll_interval", "module"}) {
      if (!settings.has(key)) continue;
      return SettingProblem{
          key, "", fmt::format("'{}' needs 'seen'", key),
          "without 'seen' the tool is taken for a BPF agent, and the kernel tells when it is "
          "ready and what it saw"};
    }
    return std::nullopt;
  }
  if (!settings.has("seen"))
    return SettingProblem{"command", "", "a tool that starts the workload needs 'seen'"};
  if (!wraps_workload(settings)) {
    if (settings.has("ready") != settings.has("ready_file")) return std::nullopt;
    return SettingProblem{"command", "", "a tool beside the workload needs either 'ready' or 'ready_file'",
                          "these tell when it is attached; or let it start the workload, by a last word "
                          "\"{workload}\"; a BPF agent needs neither, nor 'seen'"};
  }
  for (const char* key : {"ready", "ready_file", "stop_signal", "stop_repeat"}) {
    if (!settings.has(key)) continue;
    return SettingProblem{key, "", fmt::format("'{}' has no effect on a tool that starts the workload", key),
                          "such a tool is ready when the workload runs, and ends with it"};
  }
  if (mentions(settings, "{pid}")) {
    return SettingProblem{"command", "", "there is no {pid} yet for a tool that starts the workload"};
  }
  if (needs_module_loaded(settings)) {
    return SettingProblem{"module", "", "a tool that starts the workload must load its module itself",
                          "give it the file, as {module}"};
  }
  if (!settings.has("report") && !mentions(settings, "{output}")) {
    return SettingProblem{"command", "", "the events of a tool that starts the workload cannot be counted",
                          "have it write to the file {output}, or add a 'report' command"};
  }
  return std::nullopt;
}

std::optional<std::uint64_t> count_in(std::string_view line, const std::regex& regex) {
  // std::regex recurses for each character.
  line = line.substr(0, 2048);
  std::cmatch groups;
  if (!std::regex_search(line.begin(), line.end(), groups, regex)) return std::nullopt;
  for (std::size_t i = 1; i < groups.size(); ++i) {
    std::string digits = groups[i];
    std::erase(digits, ',');
    const bool is_hex = digits.starts_with("0x");
    if (const auto number = parse_unsigned(digits.substr(is_hex ? 2 : 0), is_hex ? 16 : 10)) return number;
  }
  return 1;
}

}  // namespace

bool wraps_workload(const Settings& settings) {
  return is_one_of(workload_word, settings.texts("command"));
}

bool is_bpf_agent(const Settings& settings) {
  return !settings.has("seen") && !wraps_workload(settings);
}

bool needs_module_loaded(const Settings& settings) {
  return settings.has("module") && !mentions(settings, "{module}");
}

std::optional<int> parse_signal(std::string_view name) {
  if (name.starts_with("SIG")) name.remove_prefix(3);
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* const known = sigabbrev_np(signal);
    if (known != nullptr && name == known) return signal;
  }
  return std::nullopt;
}

LinePattern line_pattern(const std::string& regex) {
  try {
    return [compiled = std::regex(regex)](std::string_view line) { return count_in(line, compiled); };
  } catch (const std::regex_error& error) {
    throw Error(std::string("cannot use this regex: ") + error.what());
  }
}

std::optional<SettingProblem> check_command(const Settings& settings) {
  if (auto problem = check_start(settings)) return problem;
  for (const char* key : {"ready", "seen", "lost"}) {
    try {
      if (settings.has(key)) line_pattern(settings.text(key));
    } catch (const Error& error) {
      return SettingProblem{key, "", error.what()};
    }
  }
  if (settings.has("stop_signal") && !parse_signal(settings.text("stop_signal"))) {
    return SettingProblem{"stop_signal", "", fmt::format("unknown signal '{}'", settings.text("stop_signal")),
                          "write a name, such as INT, TERM or USR1"};
  }
  for (const char* key : {"timeout", "poll_interval", "stop_repeat"}) {
    if (!settings.has(key) || parse_duration(settings.text(key))) continue;
    return SettingProblem{key, "", fmt::format("'{}' must be a duration", key), R"(such as "30s" or "2m")"};
  }
  for (const std::string& variable : settings.texts("environment")) {
    if (!contains(variable, "=") || variable.starts_with('=')) {
      return SettingProblem{"environment", variable, "a variable is written NAME=value"};
    }
  }
  for (const char* key : {"script", "module"}) {
    if (settings.has(key) || !mentions(settings, fmt::format("{{{}}}", key))) continue;
    return SettingProblem{"command", "", fmt::format("{{{0}}} needs a '{0}'", key)};
  }
  return std::nullopt;
}

bool command_reports(const Settings& /*settings*/, std::string_view metric) {
  return metric == metric::consumer_cost || metric == metric::verified_instructions;
}

Strings command_script_file(const Settings& settings, const fs::path& folder) {
  const std::string script = settings.text("script");
  if (script.empty() || script.find_first_of("{\n") != std::string::npos) return {};
  std::error_code ignored;
  if (!fs::is_regular_file(folder / script, ignored)) {
    throw InputError(fmt::format("there is no script '{}' in {}", script, folder.native()));
  }
  return {script};
}

std::string command_script(const Settings& settings, const fs::path& folder) {
  const Strings file = command_script_file(settings, folder);
  return file.empty() ? settings.text("script") : read_file(folder / file[0]);
}

Tools command_tools(const Settings& settings, const fs::path& folder) {
  Tools tools{.files = settings.texts("files"), .needs_settings = is_bpf_agent(settings)};
  for (const char* key : {"command", "flush", "report"}) {
    const Strings command = settings.texts(key);
    if (command.empty()) continue;
    tools.commands.push_back(command);
    if (settings.has("package")) tools.packages[command[0]] = settings.text("package");
  }
  // An agent is often told on its command line where its object or its rules are.
  for (const std::string& word : is_bpf_agent(settings) ? settings.texts("command") : Strings()) {
    std::error_code too_long;
    if (!word.starts_with('/') && fs::is_regular_file(folder / word, too_long)) tools.files.push_back(word);
  }
  if (fs::path(settings.texts("command")[0]).filename() == "bpftrace")
    append(tools.files,
           header_files(included_names(command_script(settings, folder)), system_header_folders(folder)));
  if (wraps_workload(settings) && settings.has("environment")) tools.commands.push_back({"env"});
  return tools;
}

void require_program(const std::string& program, const std::string& package, const fs::path& folder) {
  if (find_program(program, folder)) return;
  throw Unsupported(fmt::format("there is no program '{}'{}", program,
                                package.empty() ? "" : "; install the Debian package " + package));
}

std::string fill_in(std::string_view text, const std::map<std::string, std::string>& values) {
  std::string filled;
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::size_t close = text.find('}', open);
    const auto value =
        close == text.npos ? values.end() : values.find(std::string(text.substr(open + 1, close - open - 1)));
    filled += value == values.end() ? std::string(text.substr(0, open + 1))
                                    : std::string(text.substr(0, open)) + value->second;
    text.remove_prefix(value == values.end() ? open + 1 : close + 1);
  }
  return filled + std::string(text);
}

ToolCall::ToolCall(const Settings& settings, const fs::path& program, const fs::path& folder,
                   std::optional<pid_t> pid)
    : settings_(settings),
      values_{{"program", program},
              {"folder", folder},
              {"output", folder / "output"},
              {"script", folder / "script"}} {
  if (pid) values_["pid"] = std::to_string(*pid);
  if (settings.has("module")) values_["module"] = fs::absolute(settings.text("module"));
  for (const char* key : {"command", "flush", "report"}) {
    if (settings.has(key))
      require_program(settings.texts(key)[0], settings.text("package"), fs::current_path());
  }
  if (!settings.has("script") || fs::exists(folder / "script")) return;
  write_file_atomically(folder / "script", fill_in(command_script(settings, fs::current_path()), values_));
}

Strings ToolCall::command(std::string_view key) const {
  Strings words;
  for (const std::string& word : settings_.texts(key)) {
    if (word != workload_word) words.push_back(fill_in(word, values_));
  }
  words[0] = find_program(words[0], fs::current_path()).value_or(words[0]);
  return words;
}

Strings ToolCall::environment() const {
  Strings variables = settings_.texts("environment");
  for (std::string& variable : variables) variable = fill_in(variable, values_);
  return variables;
}

Strings wrap_in_command(const Settings& settings, const fs::path& program, const fs::path& folder) {
  if (!wraps_workload(settings)) return {};
  const ToolCall call(settings, program, folder, std::nullopt);
  Strings words = call.environment();
  if (!words.empty()) words.insert(words.begin(), "env");
  for (std::string& word : call.command("command")) words.push_back(std::move(word));
  return words;
}

TracerType command_type() {
  const std::vector<Key> keys{
      {"command", KeyType::texts, true}, {"ready", KeyType::text},      {"ready_file", KeyType::text},
      {"stop_signal", KeyType::text},    {"report", KeyType::texts},    {"seen", KeyType::text},
      {"lost", KeyType::text},           {"script", KeyType::text},     {"files", KeyType::texts},
      {"environment", KeyType::texts},   {"package", KeyType::text},    {"timeout", KeyType::text},
      {"max_round", KeyType::count},     {"module", KeyType::file},     {"poll_interval", KeyType::text},
      {"flush", KeyType::texts},         {"stop_repeat", KeyType::text}};
  const auto examine = [] { return std::string("any outside tracer"); };
  const auto wrap = [](const Settings& settings, Scope /*scope*/, const fs::path& program,
                       const fs::path& folder) { return wrap_in_command(settings, program, folder); };
  return {{"command", keys, check_command, command_reports},
          attach_command,
          examine,
          command_script_file,
          command_tools,
          wrap};
}

}  // namespace tracegate
