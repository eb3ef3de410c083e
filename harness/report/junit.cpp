// JUnit XML, with a suite for each kernel and a case for each cell or probe.

#include <fmt/format.h>

#include <functional>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "base/units.h"
#include "judge/judge.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/result/estimates.h"
#include "report/result/explanations.h"
#include "report/result/readings.h"
#include "report/validation/diagnostics.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

// XML has no way to write most control characters.
void set_attribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = printable(value).c_str();
}

void set_text(pugi::xml_node node, std::string_view text) {
  node.text() = printable(text).c_str();
}

pugi::xml_node add_suite(pugi::xml_node suites, std::string_view name) {
  pugi::xml_node suite = suites.append_child("testsuite");
  set_attribute(suite, "name", name);
  return suite;
}

void add_totals(pugi::xml_node node) {
  const auto count = [&](const char* query) { return node.select_nodes(query).size(); };
  node.append_attribute("tests") = count(".//testcase");
  node.append_attribute("failures") = count(".//failure");
  node.append_attribute("errors") = count(".//error");
  node.append_attribute("skipped") = count(".//skipped");
}

void add_properties(pugi::xml_node suite, const KernelRun& kernel) {
  pugi::xml_node properties = suite.append_child("properties");
  const auto add = [&](const char* name, std::string_view value) {
    const pugi::xml_node property = properties.append_child("property");
    set_attribute(property, "name", name);
    set_attribute(property, "value", value);
  };
  add("release", kernel.environment.release);
  add("clock", name_of(kernel.clock));
  if (const Strings& mitigations = kernel.environment.mitigations; !mitigations.empty())
    add("mitigations", join(mitigations, "; "));
}

pugi::xml_node add_case(pugi::xml_node suite, std::string_view class_name, std::string_view name) {
  pugi::xml_node test = suite.append_child("testcase");
  set_attribute(test, "classname", class_name);
  set_attribute(test, "name", name);
  return test;
}

// `element` is "failure" or "error". The first line of the reason serves as the message.
void add_problem(pugi::xml_node test, const char* element, std::string_view type, std::string_view reason) {
  pugi::xml_node problem = test.append_child(element);
  set_attribute(problem, "message", first_line(reason));
  set_attribute(problem, "type", type);
  set_text(problem, reason);
}

void add_skip(pugi::xml_node test, std::string_view reason) {
  set_attribute(test.append_child("skipped"), "message", reason);
}

void add_output(pugi::xml_node test, std::string_view text) {
  set_text(test.append_child("system-out"), text);
}

// `reason` is why the verdict is not a pass, where no case shows it.
std::string render_suites(const std::vector<KernelRun>& kernels, Verdict verdict, std::string_view reason,
                          const std::function<void(pugi::xml_node, const KernelRun&)>& add_cases) {
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  set_attribute(suites, "name", "tracegate");
  for (const KernelRun& kernel : kernels) {
    const pugi::xml_node suite = add_suite(suites, kernel.label);
    add_properties(suite, kernel);
    add_cases(suite, kernel);
    add_totals(suite);
  }
  // A viewer would show a run that judged nothing as green.
  if (!reason.empty()) {
    const pugi::xml_node suite = add_suite(suites, "tracegate");
    add_problem(add_case(suite, "tracegate", "verdict"), "error", name_of(verdict), reason);
    add_totals(suite);
  }
  add_totals(suites);

  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

std::string describe_metric(const std::string& name, const Metric& figure, const MetricChange& judged) {
  std::string line = fmt::format("{}: {} {}", name, format_number(figure.value), figure.unit);
  if (judged.baseline) line += ", baseline " + format_number(*judged.baseline);
  if (judged.expected) line += ", at this speed " + format_number(*judged.expected);
  if (judged.change) line += ", change " + format_change(*judged.change);
  if (judged.tolerance) line += ", tolerance " + format_percent(*judged.tolerance);
  return line;
}

std::string describe_cell(const Cell& cell, const KernelRun& kernel) {
  Strings lines{fmt::format("status: {}", name_of(cell.judgement.status))};
  if (cell.judgement.status == Status::pass && !cell.judgement.reason.empty())
    lines.push_back(cell.judgement.reason);
  if (kernel.has_emulated_time() || kernel.clock == Clock::instructions)
    lines.push_back(clock_description(kernel));
  if (!cell.is_control()) lines.push_back("events: " + describe_events(cell.events));
  if (count_problem(cell)) {
    lines.emplace_back("the figures are invalid, since the count failed");
  } else {
    for (const auto& [name, figure] : cell.metrics)
      lines.push_back(describe_metric(name, figure, cell.judgement.of(name)));
  }
  if (cell.cpu_share) lines.push_back("share of one CPU: " + format_cpu_share(kernel, cell));
  for (const Counter& counter : cell.counters) {
    if (counter.state == CounterState::counted) continue;
    lines.push_back(fmt::format("{}{}: {}", metric::counter_prefix, counter.name, name_of(counter.state)));
  }
  for (const std::string& warning : cell.warnings) lines.push_back("warning: " + warning);
  return join(lines, "\n");
}

void add_cell(pugi::xml_node suite, const Result& result, const Cell& cell) {
  // GitLab drops cases that share a name, whatever their class.
  pugi::xml_node test = add_case(suite, cell.kernel + "." + cell.scenario, cell.path());
  const std::string_view status = name_of(cell.judgement.status);
  if (result.fails_gate(cell)) {
    add_problem(test, "failure", status, explained_reason(result, cell));
  } else if (cell.judgement.status == Status::error) {
    add_problem(test, "error", status, cell.judgement.reason);
  } else if (cell.judgement.status == Status::unsupported || cell.judgement.status == Status::inconclusive) {
    add_skip(test, fmt::format("{}: {}", status, cell.judgement.reason));
  }
  if (cell.outcome == Outcome::measured) {
    add_output(test, describe_cell(cell, result.kernel(cell.kernel)));
  }
}

std::string describe_finding(const ProbeReport& probe) {
  return to_diagnostic(probe.source, probe.finding, std::string(name_of(probe.status))).render();
}

std::string describe_probe(const Validation& validation, const ProbeReport& probe) {
  const ProbeFigures figures = figures_of(validation, &probe);
  Strings lines{fmt::format("status: {}", name_of(probe.status)), "hits: " + figures.hits};
  if (probe.lost > 0) lines.push_back("lost: " + format_count(probe.lost));
  if (trusted_cost_per_hit(probe) != nullptr) {
    lines.push_back(fmt::format("cost per hit: {} {}", figures.cost, hit_cost_unit(validation, probe)));
  }
  if (!probe.error_code.empty()) lines.push_back("error code: " + probe.error_code);
  if (!probe.modules.empty()) lines.push_back("modules loaded: " + join(probe.modules, ", "));
  for (const ProbePart& part : probe.parts) {
    lines.push_back(fmt::format("part: {}, {}", part.name, count_of(part.hits, "hit")));
  }
  for (const std::string& sample : probe.samples) lines.push_back("sample: " + sample);
  for (const Finding& note : probe.notes)
    lines.push_back(to_diagnostic(probe.source, note, "warning").render());
  return join(lines, "\n");
}

void add_probe(pugi::xml_node test, const Validation& validation, const ProbeReport& probe) {
  std::string output = describe_probe(validation, probe);
  if (probe.fails_gate(validation.strict)) {
    add_problem(test, "failure", name_of(probe.status), describe_finding(probe));
  } else if (probe.status == ProbeStatus::error) {
    add_problem(test, "error", name_of(probe.status), describe_finding(probe));
  } else if (probe.status != ProbeStatus::ok) {
    const std::string finding = describe_finding(probe);
    if (!probe.expected) add_skip(test, first_line(finding));
    output += (probe.expected ? "\nthe probe file expects this failure:\n" : "\n") + finding;
  }
  add_output(test, output);
}

}  // namespace

std::string render_junit(const Result& result, const Style& /*style*/) {
  return render_suites(result.kernels, result.verdict, result.reason,
                       [&](pugi::xml_node suite, const KernelRun& kernel) {
                         for (const Cell& cell : result.cells) {
                           if (cell.kernel == kernel.label) add_cell(suite, result, cell);
                         }
                       });
}

std::string render_validation_junit(const Validation& validation, const Style& /*style*/) {
  // GitLab drops cases that share a name, whatever their class; and a viewer folds white space.
  std::set<std::string> taken;
  const auto case_name = [&](const ProbeReport& probe) {
    const std::string plain = join(split(printable(probe.kernel + "/" + probe.name)), " ");
    std::string name = plain;
    for (std::size_t number = 2; !taken.insert(name).second; ++number)
      name = fmt::format("{} ({})", plain, number);
    return name;
  };
  const auto add_cases = [&](pugi::xml_node suite, const KernelRun& kernel) {
    for (const ProbeReport& probe : validation.probes) {
      if (probe.kernel != kernel.label) continue;
      add_probe(add_case(suite, kernel.label + ".validate", case_name(probe)), validation, probe);
    }
  };
  const std::string reason = validation.probes.empty() ? verdict_summary(validation) : "";
  return render_suites(validation.kernels, validation.verdict, reason, add_cases);
}

}  // namespace tracegate
