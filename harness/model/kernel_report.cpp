#include "model/kernel_report.h"

#include <array>
#include <cctype>

namespace tracegate {
namespace {

constexpr std::size_t most_lines = 16;

// KASAN, KCSAN, KFENCE and the slab checks write "BUG", and lockdep mostly "WARNING".
bool is_headline(const std::string& line) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"WARNING: ", "BUG: ", "BUG ", "kernel BUG at ", "UBSAN: ", "Oops", "general protection fault",
       "watchdog: BUG: ", "INFO: task ", "INFO: trying to register non-static key", "rcu: INFO: "});
  return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); });
}

bool ends_report(const std::string& line) {
  return line.starts_with("---[ end trace") || contains(line, "</TASK>");
}

// Registers, modules and doubtful frames would push the call trace out of the quotation.
bool is_clutter(std::string_view line) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"Modules linked in", "Hardware name", "Code:", "RSP:", "RAX:", "RDX:", "RBP:", "R10:", "R13:", "FS:",
       "CS:", "CR2:", "DR0:", "DR3:", "PKRU:", "? ", "<TASK>", "====", "----"});
  return std::ranges::any_of(starts, [&](std::string_view start) { return trim(line).starts_with(start); });
}

// The headline without what differs between builds and runs: offsets, line numbers, addresses, the CPU and
// the task.
std::string identity_of(const std::string& report) {
  std::string headline = first_line(report);
  headline = headline.substr(0, headline.find(", CPU#"));
  std::string identity;
  for (const std::string& word : split(headline, " :+/,[]()")) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(word[0])) != 0 || word.starts_with("ffff");
    if (!is_number) identity += word + " ";
  }
  return identity;
}

}  // namespace

Strings find_kernel_reports(std::string_view log) {
  const Strings lines = split(log, "\n");
  Strings reports;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (!is_headline(*line) || is_known_report(*line, reports)) continue;
    Strings quoted{*line};
    for (auto next = line + 1;
         next != lines.end() && quoted.size() < most_lines && !ends_report(*next) && !is_headline(*next);
         ++next) {
      if (!is_clutter(*next)) quoted.push_back(*next);
    }
    reports.push_back(join(quoted, "\n"));
  }
  return reports;
}

bool is_known_report(const std::string& report, const Strings& known) {
  const std::string identity = identity_of(report);
  return std::ranges::any_of(known, [&](const std::string& other) { return identity_of(other) == identity; });
}

}  // namespace tracegate
