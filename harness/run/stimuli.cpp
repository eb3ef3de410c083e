#include "run/stimuli.h"

#include <fmt/core.h>

#include "base/programs.h"

namespace tracegate {
namespace {

// Plain words run without a shell, whose own start would be hits.
Strings command_of(const std::string& line, const fs::path& folder) {
  if (trim(line).empty()) return {};
  if (line.find_first_of("|&;<>()$`\\\"'*?[#~\n") != std::string::npos) return {"sh", "-c", line};
  Strings words = split(line);
  if (contains(words[0], "=")) return {"sh", "-c", line};
  const auto program = find_program(words[0], folder);
  if (!program && is_one_of(words[0], {"cd", "exit", ":", "read", "wait"})) return {"sh", "-c", line};
  if (!program)
    throw InputError(fmt::format("the stimulus names no program: there is no executable '{}'", words[0]));
  if (const std::string problem = script_problem(*program); !problem.empty()) {
    throw InputError(fmt::format("the stimulus '{}' {}", words[0], problem));
  }
  return words;
}

}  // namespace

Stimuli::Stimuli(const ValidationMatrix& matrix, const Bundle& agent) {
  for (const Probe& probe : matrix.probes) {
    const bool is_own = !probe.expect.stimulus.empty();
    const std::string& line = is_own ? probe.expect.stimulus : matrix.stimulus;
    const fs::path folder = is_own ? probe.folder : fs::current_path();
    const auto [entry, is_new] =
        distinct_.try_emplace({line, folder}, Stimulus{command_of(line, folder), folder, agent});
    Stimulus& stimulus = entry->second;
    by_probe_.push_back(&stimulus);
    if (!needs_carrying(matrix.kernels)) continue;
    if (is_new && !stimulus.command.empty()) stimulus.files.carry_command(stimulus.command, folder);
    for (const std::string& file : probe.expect.files) stimulus.files.carry(probe.folder / file);
  }
}

}  // namespace tracegate
