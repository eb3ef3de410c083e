#include "scenario/workload_table.h"

#include <fmt/core.h>

#include <limits>

#include "base/programs.h"
#include "scenario/keys.h"
#include "toml/values.h"

namespace tracegate {
namespace {

// The array that does what a shell would do with `line`.
std::string array_hint(const std::string& line) {
  Strings words = split(line);
  const bool needs_shell =
      line.find_first_of("\n'\"\\$`*?[]{}()<>|&;#~") != std::string::npos || contains(words.front(), "=");
  if (needs_shell) words = {"sh", "-c", line};
  for (std::string& word : words) word = toml_string(word);
  return fmt::format("write command = [{}]", join(words, ", "));
}

void check_program(const Field& field, const fs::path& folder) {
  const std::string& name = field.text();
  if (const auto program = find_program(name, folder)) {
    const std::string problem = script_problem(*program);
    if (!problem.empty()) field.fail(fmt::format("'{}' {}", name, problem));
    return;
  }
  std::error_code ignored;
  if (split(name).size() > 1 && !fs::exists(folder / name, ignored)) {
    field.fail(fmt::format("cannot find the program '{}'", name), "give each argument as its own string");
  }
  if (!contains(name, "/")) {
    const bool is_beside_scenario = fs::is_regular_file(folder / name, ignored);
    field.fail(fmt::format("cannot find the program '{}' on PATH", name),
               is_beside_scenario ? fmt::format("did you mean './{}'?", name) : "");
  }
  const fs::path path = (folder / read_path(field, folder)).lexically_normal();
  field.fail(fmt::format("'{}' is not an executable file", name),
             fs::is_regular_file(path, ignored) ? "run " + shell_words({"chmod", "+x", path}) : "");
}

Strings read_command(const Field& field, const fs::path& folder) {
  if (field.node().is<std::string>()) field.fail_type("an array of strings", array_hint(field.text()));
  const std::vector<Field> words = field.list();
  if (words.empty()) field.fail("'command' must not be empty", R"(write command = ["program", "argument"])");
  Strings command;
  for (const Field& word : words) command.push_back(word.text_or_empty());
  check_program(words.front(), folder);
  return command;
}

}  // namespace

Workload read_workload(const Field& table, const fs::path& folder, const Vocabulary& vocabulary) {
  if (table.node().is<std::string>()) {
    table.fail_type("a table", "write [workload], and under it builtin = " + toml_string(table.text()));
  }
  check_workload_keys(table, vocabulary);
  const auto builtin = table.find("builtin");
  const auto command = table.find("command");

  Workload workload;
  if (builtin && command) {
    command->fail_at_key("a workload has either 'builtin' or 'command', not both");
  } else if (builtin) {
    workload.builtin = builtin->choice("built-in workload", vocabulary.builtins);
  } else if (command) {
    workload.command = read_command(*command, folder);
  } else {
    table.fail("[workload] needs 'builtin' or 'command'",
               "the built-in workloads are: " + join(vocabulary.builtins, ", "));
  }

  if (const auto operations = table.find("operations")) {
    if (builtin) {
      operations->fail_at_key("'operations' goes only with 'command'",
                              "remove it: a built-in workload counts its own operations");
    }
    workload.operations = operations->count(std::numeric_limits<std::int64_t>::max());
  }
  if (const auto files = table.find("files")) {
    for (const Field& file : files->list()) workload.files.push_back(read_path(file, folder));
  }
  return workload;
}

}  // namespace tracegate
