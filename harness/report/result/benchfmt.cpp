// Go's benchmark format, which benchstat reads. A cell is one line: its samples are of one run, so
// benchstat must not take them for independent runs.

#include <fmt/format.h>

#include <map>
#include <set>

#include "judge/baseline/baseline_cell.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/table.h"

namespace tracegate {
namespace {

// Any kind of space would end a field, so all but visible ASCII becomes %NN, as do the `reserved` marks.
std::string percent_encoded(std::string_view text, std::string_view reserved) {
  std::string field;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = byte > ' ' && byte < 0x7f && c != '%' && !contains(reserved, {&c, 1});
    field += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return field;
}

std::string benchfmt_name(const Cell& cell) {
  const auto part = [](const std::string& name) { return percent_encoded(name, "/="); };
  std::string name = fmt::format("BenchmarkCell/kernel={}/scenario={}/tracer={}", part(cell.kernel),
                                 part(cell.scenario), part(cell.tracer));
  // A last "-2" would be read as the number of threads.
  const std::size_t before_digits = name.find_last_not_of("0123456789");
  if (name[before_digits] == '-' && before_digits + 1 < name.size()) name.replace(before_digits, 1, "%2D");
  return name;
}

// The unit is all that tells a line's figures apart: "ns/op" for cost, else as "overhead-ns/op".
std::string unit_of(const KernelRun& kernel, const std::string& name, const Metric& figure) {
  const std::string unit = join(split(unit_on(kernel, figure)), "-");
  return percent_encoded(name == metric::cost ? unit : name + "-" + unit, "");
}

}  // namespace

std::string render_benchfmt(const Result& result, const Style& /*style*/) {
  // These are comments and not configuration lines, since benchstat compares only what agrees in the latter.
  std::string head = fmt::format("# tracegate verdict: {}\n", name_of(result.verdict));
  for (const KernelRun& kernel : result.kernels) {
    const std::string& release = kernel.environment.release;
    head += fmt::format("# {}: {}{}\n", on_one_line(kernel.label),
                        release.empty() ? "" : on_one_line(release) + ", ", clock_description(kernel));
  }

  std::map<std::string, bool> is_exact;  // by unit
  std::set<std::string> higher_is_better;
  std::string lines;
  for (const Cell& cell : result.cells) {
    if (const auto unfit = unfit_as_baseline(cell)) {
      lines += fmt::format("# left out: {}: {}\n", on_one_line(cell.path()), on_one_line(*unfit));
      continue;
    }
    const KernelRun& kernel = result.kernel(cell.kernel);
    const auto add = [&](double value, const std::string& unit) {
      lines += fmt::format(" {} {}", plain_number(value), unit);
      is_exact.try_emplace(unit, true).first->second &= kernel.clock == Clock::instructions;
    };
    lines += fmt::format("{} {}", benchfmt_name(cell), cell.operations);
    // Simpler readers than benchstat take only the first figure.
    const Metric& cost = cell.metrics.at(metric::cost);
    add(cost.value, unit_of(kernel, metric::cost, cost));
    for (const auto& [name, figure] : cell.metrics) {
      if (name != metric::cost) add(figure.value, unit_of(kernel, name, figure));
      if (figure.higher_is_better) higher_is_better.insert(unit_of(kernel, name, figure));
    }
    if (cell.events.lost > 0) add(static_cast<double>(cell.events.lost), "lost-events");
    lines += '\n';
  }
  for (const auto& [unit, exact] : is_exact) {
    if (exact) head += fmt::format("Unit {} assume=exact\n", unit);
  }
  for (const std::string& unit : higher_is_better) head += fmt::format("Unit {} better=higher\n", unit);
  return head + lines;
}

}  // namespace tracegate
