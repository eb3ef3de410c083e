#include "report/junit_writer.h"

#include <sstream>

#include "model/names.h"

namespace tracegate::junit {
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
}

}  // namespace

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

void add_skip(pugi::xml_node test, std::string_view reason) {
  set_attribute(test.append_child("skipped"), "message", reason);
}

void add_output(pugi::xml_node test, std::string_view text) {
  set_text(test.append_child("system-out"), text);
}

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

}  // namespace tracegate::junit
