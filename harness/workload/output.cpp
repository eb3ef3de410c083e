#include "workload/output.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "base/error.h"
#include "base/units.h"

namespace tracegate {
namespace {

using nlohmann::json;

double to_number(const std::string& subject, std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && std::isfinite(number)) return number;
  throw Error(fmt::format("{} is '{}', which is not a plain number", subject, text.substr(0, 60)));
}

// Last first, and no more than `most`.
Strings matches_in(const std::string& pattern, const std::string& text, std::size_t most) {
  // std::regex recurses for each character.
  constexpr std::size_t longest_line = 4096;
  const std::regex regex(pattern);
  Strings found;
  for (Strings lines = split(text, "\r\n"); !lines.empty() && found.size() < most; lines.pop_back()) {
    std::smatch match;
    if (lines.back().size() <= longest_line && std::regex_search(lines.back(), match, regex))
      found.push_back(match[1]);
  }
  return found;
}

Strings matches_in_either(const std::string& pattern, const std::string& output, const std::string& errors,
                          std::size_t most) {
  Strings found = matches_in(pattern, output, most);
  return found.empty() ? matches_in(pattern, errors, most) : found;
}

[[noreturn]] void throw_unmatched(const std::string& subject, const std::string& pattern,
                                  const std::string& output, const std::string& errors) {
  const std::string end = last_lines(errors + "\n" + output, 8);
  throw Error(fmt::format(
      "{} is not in the command's output: nothing matches {}\n{}", subject, pattern,
      end.empty() ? "the output is empty" : end.substr(end.size() - std::min(end.size(), 800UL))));
}

std::optional<std::string> last_value(const std::string& pointer, const std::string& text) {
  std::optional<std::string> found;
  const json::json_pointer path(pointer);
  std::istringstream stream(text);
  for (std::size_t start = 0; start < text.size();
       start = std::min(text.find('\n', start), text.size()) + 1) {
    if (text[start] != '{' && text[start] != '[') continue;
    try {
      json document;
      stream.clear();
      stream.seekg(static_cast<std::streamoff>(start)) >> document;
      start = static_cast<std::size_t>(stream.tellg());
      const json& value = document.at(path);
      found = value.is_string() ? value.get<std::string>() : value.dump();
    } catch (const json::exception&) {
      // Not JSON after all, or another document.
    }
  }
  return found;
}

// "-- LOG(2): Running BM_copy/64 for 1000", for each thread.
std::uint64_t logged_iterations(const std::string& log) {
  std::uint64_t total = 0;
  for (const std::string& line : split(log, "\n")) {
    if (!contains(line, "-- LOG(2): Running ") || !contains(line, " for ")) continue;
    total += parse_unsigned(line.substr(line.rfind(" for ") + 5)).value_or(0);
  }
  return total;
}

BenchmarkRun mean_of_runs(const json& runs, const std::string& log) {
  BenchmarkRun mean;
  double count = 0;
  for (const json& run : runs) {
    if (run.value("error_occurred", false))
      throw Error("the benchmark failed: " + run.value("error_message", ""));
    if (run.value("skipped", false))
      throw Unsupported("the benchmark skipped: " + run.value("skip_message", ""));
    // A benchmark may report nothing but aggregates. Their mean leaves the mean of the rest as it is.
    if (run.value("aggregate_name", "mean") != "mean") continue;
    const double unit = to_nanoseconds({1, run.at("time_unit")}).value_or(1);
    mean.cpu_ns += run.at("cpu_time").get<double>() * unit;
    mean.real_ns += run.at("real_time").get<double>() * unit;
    mean.iterations = logged_iterations(log) * run.value("threads", 1U);
    ++count;
  }
  if (count == 0) throw Error("the program did not run the benchmark");
  if (mean.iterations == 0) throw Error("the program's log (--v=2) does not tell how many iterations it ran");
  return {mean.cpu_ns / count, mean.real_ns / count, mean.iterations};
}

}  // namespace

std::string regex_problem(const std::string& regex) {
  try {
    return std::regex(regex).mark_count() == 1 ? "" : "it must have exactly one group";
  } catch (const std::regex_error& error) {
    return error.what();
  }
}

std::string pointer_problem(const std::string& pointer) {
  if (!pointer.starts_with('/')) return "it must start with '/'";
  try {
    const json::json_pointer parsed(pointer);
    return "";
  } catch (const json::exception&) {
    return "'~' must be followed by 0 or 1";
  }
}

double read_metric(const OutputMetric& metric, const std::string& output, const std::string& errors) {
  const std::string subject = fmt::format("the metric '{}'", metric.name);
  if (metric.regex.empty()) {
    if (const auto text = last_value(metric.pointer, output)) return to_number(subject, *text);
  } else if (const Strings found = matches_in_either(metric.regex, output, errors, 1); !found.empty()) {
    return to_number(subject, found[0]);
  }
  throw_unmatched(subject, metric.regex + metric.pointer, output, errors);
}

std::uint64_t read_operations(const PrintedOperations& printed, const std::string& output,
                              const std::string& errors) {
  const std::string subject = "the number of operations";
  const Strings found = matches_in_either(printed.regex, output, errors, printed.sum ? SIZE_MAX : 1);
  if (found.empty()) throw_unmatched(subject, printed.regex, output, errors);
  double total = 0;
  for (const std::string& text : found) total += to_number(subject, text);
  if (total < 1 || total > 1e18 || total != std::floor(total))
    throw Error(fmt::format("{} is {}, and must be a whole number above 0", subject, total));
  return static_cast<std::uint64_t>(total);
}

BenchmarkRun read_benchmark_run(const std::string& report, const std::string& log) {
  try {
    return mean_of_runs(report.empty() ? json::array() : json::parse(report).at("benchmarks"), log);
  } catch (const json::exception& error) {
    throw Error(std::string("cannot read the benchmark's report: ") + error.what());
  }
}

}  // namespace tracegate
