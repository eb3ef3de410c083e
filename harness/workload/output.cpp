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

double to_number(const OutputMetric& metric, std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && std::isfinite(number)) return number;
  throw Error(
      fmt::format("the metric '{}' is '{}', which is not a plain number", metric.name, text.substr(0, 60)));
}

std::optional<std::string> last_match(const std::string& pattern, const std::string& text) {
  // std::regex recurses for each character.
  constexpr std::size_t longest_line = 4096;
  const std::regex regex(pattern);
  const Strings lines = split(text, "\r\n");
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {  // NOLINT(modernize-loop-convert)
    std::smatch match;
    if (line->size() <= longest_line && std::regex_search(*line, match, regex)) return match[1];
  }
  return std::nullopt;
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
  std::optional<std::string> text =
      metric.regex.empty() ? last_value(metric.pointer, output) : last_match(metric.regex, output);
  if (!text && !metric.regex.empty()) text = last_match(metric.regex, errors);
  if (text) return to_number(metric, *text);
  const std::string end = last_lines(errors + "\n" + output, 8);
  throw Error(fmt::format(
      "the metric '{}' is not in the command's output: nothing matches {}\n{}", metric.name,
      metric.regex + metric.pointer,
      end.empty() ? "the output is empty" : end.substr(end.size() - std::min(end.size(), 800UL))));
}

BenchmarkRun read_benchmark_run(const std::string& report, const std::string& log) {
  try {
    return mean_of_runs(report.empty() ? json::array() : json::parse(report).at("benchmarks"), log);
  } catch (const json::exception& error) {
    throw Error(std::string("cannot read the benchmark's report: ") + error.what());
  }
}

}  // namespace tracegate
