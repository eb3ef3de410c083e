#include <fmt/core.h>

#include <set>

#include "model/names.h"
#include "report/formats.h"
#include "report/junit_writer.h"
#include "report/numbers.h"
#include "report/validation/diagnostics.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

using namespace junit;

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
    if (!probe.expected) add_skip(test, finding.substr(0, finding.find('\n')));
    output += (probe.expected ? "\nthe probe file expects this failure:\n" : "\n") + finding;
  }
  add_output(test, output);
}

}  // namespace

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
