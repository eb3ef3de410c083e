#include "report/result/explanations.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "judge/explanation.h"
#include "judge/gate/gates.h"
#include "judge/gate/resources.h"
#include "report/numbers.h"
#include "report/table.h"

namespace tracegate {
namespace {

constexpr std::size_t most_function_rows = 8;

std::string with_sign(double change) {
  return (change < 0 ? "-" : "+") + format_number(std::abs(change));
}

// Without what the functions cost before.
Explanation costs_in(const Explanation& explanation) {
  Profile profile;
  for (const FunctionChange& function : explanation) {
    if (function.after != 0) profile.functions[function.function] = function.after;
    if (function.repeating) profile.repeating.push_back(function.function);
  }
  return compare_profiles(profile, nullptr);
}

// Up to `rows` functions that reach 1% of the largest, and then the sum of the rest.
std::string tabulate(const Explanation& explanation, std::size_t rows) {
  if (explanation.empty()) return "";
  const bool is_change = has_before(explanation);
  const auto figure = [&](double value) { return is_change ? with_sign(value) : format_number(value); };
  const double least = std::max(std::abs(explanation.front().change()) / 100, 0.005);
  Table table({Align::right});
  double rest = 0;
  double remainder = 0;
  std::size_t others = 0;
  for (const FunctionChange& function : explanation) {
    if (function.function == remainder_name) {
      remainder = function.change();
      continue;
    }
    if (rows == 0 || std::abs(function.change()) < least) {
      rest += function.change();
      others += function.change() != 0 ? 1 : 0;
      continue;
    }
    --rows;
    Strings remarks;
    if (function.before > 0) {
      remarks.push_back(
          fmt::format("{} -> {}", format_number(*function.before), format_number(function.after)));
    }
    if (function.repeating) remarks.emplace_back("mostly rounds of a rep instruction");
    table.add({{figure(function.change())}, {function.function}, {join(remarks, "; ")}});
  }
  if (std::abs(rest) >= least) table.add({{figure(rest)}, {"in " + count_of(others, "other function")}});
  if (std::abs(remainder) >= least)
    table.add({{figure(remainder)}, {remainder_name}, {"in no function's count"}});
  return table.render({}, 2);
}

std::string before_and_after(double before, double after) {
  return fmt::format("{} -> {}", format_number(before), format_number(after));
}

std::string describe_calls(const CallChange& one) {
  const auto rounded = [](double calls) { return std::round(calls * 100) / 100; };
  if (std::abs(one.calls_after - one.calls_before) > 0.05 * one.calls_before)
    return before_and_after(rounded(one.calls_before), rounded(one.calls_after)) + " calls";
  const double calls = rounded(one.calls_after);
  return calls == 0 ? "" : format_number(calls) + (calls == 1 ? " call" : " calls");
}

std::string describe_cause(const Cause& cause, const Profile& profile) {
  std::string text;
  if (!cause.calls.empty()) {
    const std::string& blamed = cause.calls[0].function;
    text = fmt::format("cause: {}{}\n", blamed,
                       cause.callers.empty() ? "" : ", from " + join(cause.callers, " < "));
    if (profile.source_lines.contains(blamed)) {
      for (const std::string& line : profile.source_lines.at(blamed)) text += "  at " + line + "\n";
    }
    Table table({Align::right});
    for (const CallChange& one : cause.calls) {
      table.add({{with_sign(one.change())},
                 {std::string(std::size_t{2} * std::min(one.depth, 8U), ' ') + one.function},
                 {one.before > 0 ? before_and_after(one.before, one.after) : "new"},
                 {describe_calls(one)}});
    }
    text += table.render({}, 2);
  }
  for (const FunctionChange& one : cause.activity) {
    text += fmt::format(
        "{} in an operation: {}\n", one.function,
        before_and_after(std::round(one.before.value_or(0) * 100) / 100, std::round(one.after * 100) / 100));
  }
  return cause.gone.empty() ? text : text + "no longer called: " + join(cause.gone, ", ") + "\n";
}

// Shared lines and memory name their own causes.
bool changed_only_in_resources(const Cell& cell) {
  const auto is_past_tolerance = [&](const auto& entry) {
    const MetricChange& judged = entry.second;
    return !is_resource(cell, entry.first) && judged.tolerance && judged.change &&
           std::abs(*judged.change) > *judged.tolerance;
  };
  const auto is_named = [&](const std::string& name) {
    return is_resource(cell, name) && contains(cell.judgement.reason, name);
  };
  return std::ranges::any_of(resource_metrics, is_named) &&
         std::ranges::none_of(cell.judgement.changes, is_past_tolerance);
}

std::string method_of(const Cell& cell) {
  return cell.profile.sampled ? " (sampled)" : "";
}

// Beside a baseline, a regression is told by what changed; a broken budget, by where the overhead goes.
std::string describe_failure(const Cell& cell) {
  const bool regressed = has_regressed(cell);
  if ((regressed || cell.judgement.differs || cell.judgement.improved) &&
      has_before(cell.judgement.explanation)) {
    const std::string table = tabulate(cell.judgement.explanation, most_function_rows);
    if (table.empty()) return "no function's cost changed\n";
    const std::optional<Cause>& cause = cell.judgement.cause;
    return fmt::format("{}changed most{}:\n{}", cause ? describe_cause(*cause, cell.profile) : "",
                       method_of(cell), table);
  }
  const std::string caveat =
      regressed ? "the baseline has no figures by function to compare with; save it anew to get them\n" : "";
  if (!cell.judgement.overhead_explanation.empty()) {
    return fmt::format("{}the overhead goes to{}:\n{}", caveat, method_of(cell),
                       tabulate(cell.judgement.overhead_explanation, most_function_rows));
  }
  return fmt::format("{}the cost goes to{}:\n{}", caveat, method_of(cell),
                     tabulate(costs_in(cell.judgement.explanation), most_function_rows));
}

}  // namespace

std::string explained_reason(const Result& result, const Cell& cell) {
  const bool explains_improvement = cell.judgement.improved && has_before(cell.judgement.explanation);
  if (cell.judgement.explanation.empty() ||
      (cell.judgement.status != Status::fail && !cell.judgement.differs && !explains_improvement))
    return cell.judgement.reason;
  // A report of the kernel's is not explained by costs.
  if (!cell.kernel_reports.empty() && !has_regressed(cell)) return cell.judgement.reason;
  std::string text =
      cell.judgement.reason + "\n" + (changed_only_in_resources(cell) ? "" : describe_failure(cell));
  for (const std::string& note : result.notes) {
    for (const char* subject : {"release", "commit", "command line", "config"}) {
      if (note.starts_with(cell.kernel + ": " + subject)) text += note.substr(cell.kernel.size() + 2) + "\n";
    }
  }
  return std::string(trim(text));
}

std::string describe_profiles(const Result& result) {
  constexpr std::size_t rows = 5;
  // If only some cells have a profile, it was taken to explain a failure or to measure a noisy overhead.
  const auto lacks_profile = [](const Cell& cell) {
    return cell.outcome == Outcome::measured && cell.profile.empty();
  };
  if (std::ranges::any_of(result.cells, lacks_profile)) return "";
  std::string text;
  for (const Cell& cell : result.cells) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    if (cell.judgement.status == Status::fail || cell.judgement.explanation.empty() || kernel.is_reference)
      continue;
    const Metric* const overhead = find_metric(cell.metrics, metric::overhead);
    const bool is_overhead = overhead != nullptr && !cell.judgement.overhead_explanation.empty();
    text += fmt::format("{}: {}/{}, {} {} {}{}\n", cell.kernel, cell.scenario, cell.tracer,
                        is_overhead ? "overhead" : "cost",
                        format_number(is_overhead ? overhead->value : cell.metrics.at(metric::cost).value),
                        cost_unit(kernel), method_of(cell));
    text += tabulate(is_overhead ? cell.judgement.overhead_explanation : costs_in(cell.judgement.explanation),
                     rows);
  }
  return text;
}

}  // namespace tracegate
