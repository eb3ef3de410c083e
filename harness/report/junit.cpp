#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "base/units.h"
#include "judge/judge.h"
#include "model/names.h"
#include "report/figures.h"
#include "report/formats.h"
#include "report/readings.h"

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

pugi::xml_node add_case(pugi::xml_node suite, std::string_view class_name, std::string_view name) {
  pugi::xml_node test = suite.append_child("testcase");
  set_attribute(test, "classname", class_name);
  set_attribute(test, "name", name);
  return test;
}

void add_problem(pugi::xml_node test, const char* element, std::string_view type, std::string_view reason) {
  pugi::xml_node problem = test.append_child(element);
  set_attribute(problem, "message", reason.substr(0, reason.find('\n')));
  set_attribute(problem, "type", type);
  set_text(problem, reason);
}

void add_totals(pugi::xml_node node) {
  const auto count = [&](const char* query) { return node.select_nodes(query).size(); };
  node.append_attribute("tests") = count(".//testcase");
  node.append_attribute("failures") = count(".//failure");
  node.append_attribute("errors") = count(".//error");
  node.append_attribute("skipped") = count(".//skipped");
}

std::string describe_metric(const std::string& name, const Metric& figure) {
  std::string line = fmt::format("{}: {} {}", name, format_number(figure.value), figure.unit);
  if (figure.baseline) line += ", baseline " + format_number(*figure.baseline);
  if (figure.change) line += ", change " + format_change(*figure.change);
  if (figure.tolerance) line += ", tolerance " + format_percent(*figure.tolerance);
  return line;
}

std::string describe_cell(const Cell& cell, const KernelRun& kernel) {
  Strings lines{fmt::format("status: {}", name_of(cell.status))};
  if (cell.status == Status::pass && !cell.reason.empty()) lines.push_back(cell.reason);
  if (kernel.has_emulated_time()) lines.push_back(clock_description(kernel));
  if (!cell.is_control()) lines.push_back("events: " + describe_events(cell.events));
  if (count_problem(cell)) {
    lines.emplace_back("the figures are invalid, since the count failed");
  } else {
    for (const auto& [name, figure] : cell.metrics) lines.push_back(describe_metric(name, figure));
  }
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
  const std::string_view status = name_of(cell.status);
  if (result.fails_gate(cell)) {
    add_problem(test, "failure", status, cell.reason);
  } else if (cell.status == Status::error) {
    add_problem(test, "error", status, cell.reason);
  } else if (cell.status == Status::unsupported || cell.status == Status::inconclusive) {
    set_attribute(test.append_child("skipped"), "message", fmt::format("{}: {}", status, cell.reason));
  }
  if (cell.outcome == Outcome::measured) {
    set_text(test.append_child("system-out"), describe_cell(cell, result.kernel(cell.kernel)));
  }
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
}

}  // namespace

std::string render_junit(const Result& result, const Style& /*style*/) {
  pugi::xml_document document;
  pugi::xml_node suites = document.append_child("testsuites");
  set_attribute(suites, "name", "tracegate");
  for (const KernelRun& kernel : result.kernels) {
    const pugi::xml_node suite = add_suite(suites, kernel.label);
    add_properties(suite, kernel);
    for (const Cell& cell : result.cells) {
      if (cell.kernel == kernel.label) add_cell(suite, result, cell);
    }
    add_totals(suite);
  }
  // A viewer would show a run that judged nothing as green.
  if (!result.reason.empty()) {
    const pugi::xml_node suite = add_suite(suites, "tracegate");
    add_problem(add_case(suite, "tracegate", "verdict"), "error", name_of(result.verdict), result.reason);
    add_totals(suite);
  }
  add_totals(suites);

  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace tracegate
