// The kernel's test format, Documentation/dev-tools/ktap.rst. The list is flat, so that parsers of plain TAP
// count each cell too.

#include <fmt/format.h>

#include "judge/baseline/baseline_cell.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/result/estimates.h"
#include "report/result/explanations.h"
#include "report/summary.h"
#include "report/validation/diagnostics.h"
#include "report/validation/figures.h"

namespace tracegate {
namespace {

// KUnit's parser stops at these words anywhere in a line, and the console of a failed boot holds them.
std::string ktap_text(std::string_view raw) {
  std::string text =
      replace_all(on_one_line(raw), "List of all partitions:", R"(List of all partitions\x3a)");
  text = replace_all(text, "Kernel panic - not syncing: VFS:", R"(Kernel panic - not syncing\x3a VFS:)");
  return replace_all(text, "reboot: System halted", R"(reboot\x3a System halted)");
}

// On a result line, a # would start a directive.
std::string result_text(std::string_view raw) {
  return replace_all(ktap_text(raw), "#", R"(\x23)");
}

class KtapWriter {
 public:
  // Each line starts with our own word, so that none can pass for "# Subtest:".
  void comment(std::string_view word, std::string_view text) {
    for (const std::string& line : split(text, "\r\n"))
      body_ += fmt::format("# {}: {}\n", word, ktap_text(line));
  }

  void describe(const std::vector<KernelRun>& kernels) {
    for (const KernelRun& kernel : kernels) {
      const std::string& release = kernel.environment.release;
      comment("kernel", fmt::format("{}, {}{}", kernel.label, release.empty() ? "" : release + ", ",
                                    clock_description(kernel)));
    }
  }

  // A parser gives a test the comments that come before its line.
  void test(bool is_ok, std::string_view name, std::string_view directive = "",
            std::string_view reason = "") {
    body_ += fmt::format("{} {} {}", is_ok ? "ok" : "not ok", ++count_, result_text(name));
    if (!directive.empty()) body_ += fmt::format(" # {}", directive);
    if (!reason.empty()) body_ += " " + result_text(first_line(reason));
    body_ += '\n';
  }

  std::string finish(Verdict verdict, std::string_view summary) {
    comment("verdict", fmt::format("{}; {}", name_of(verdict), summary));
    return fmt::format("KTAP version 1\n1..{}\n{}", count_, body_);
  }

 private:
  std::string body_;
  std::size_t count_ = 0;
};

void add_figures(KtapWriter& writer, const KernelRun& kernel, const Cell& cell) {
  for (const auto& [name, figure] : cell.metrics) {
    std::string line = fmt::format("{} {} {}", name, plain_number(figure.value), unit_on(kernel, figure));
    const MetricChange judged = cell.judgement.of(name);
    if (judged.baseline) line += ", baseline " + plain_number(*judged.baseline);
    if (judged.expected) line += ", at this speed " + plain_number(*judged.expected);
    writer.comment("metric", line);
  }
  if (cell.cpu_share) writer.comment("metric", "cpu_share " + format_cpu_share(kernel, cell));
}

void add_cell(KtapWriter& writer, const Result& result, const Cell& cell) {
  writer.comment("status", name_of(cell.judgement.status));
  writer.comment("reason", explained_reason(result, cell));
  if (cell.outcome == Outcome::measured && !cell.is_control()) {
    const Events& events = cell.events;
    writer.comment("events",
                   fmt::format("{} seen, {}{} lost", events.seen,
                               events.expected ? fmt::format("{} expected, ", *events.expected) : "",
                               events.lost_is_unknown ? "unknown" : std::to_string(events.lost)));
  }
  if (!unfit_as_baseline(cell)) add_figures(writer, result.kernel(cell.kernel), cell);
  for (const std::string& warning : cell.warnings) writer.comment("warning", warning);

  if (result.fails_gate(cell)) {
    writer.test(false, cell.path());
  } else if (cell.judgement.status == Status::error) {
    writer.test(false, cell.path(), "ERROR", cell.judgement.reason);
  } else if (cell.judgement.status == Status::unsupported || cell.judgement.status == Status::inconclusive) {
    writer.test(true, cell.path(), "SKIP",
                fmt::format("{}: {}", name_of(cell.judgement.status), cell.judgement.reason));
  } else {
    writer.test(true, cell.path());
  }
}

void add_probe(KtapWriter& writer, const Validation& validation, const ProbeReport& probe) {
  const std::string status(name_of(probe.status));
  writer.comment("status", status);
  if (probe.status != ProbeStatus::ok)
    writer.comment("reason", to_diagnostic(probe.source, probe.finding, status).render());
  if (const auto hits = counted_hits(probe))
    writer.comment("events", fmt::format("{} seen, {} lost", *hits,
                                         probe.lost_is_unknown ? "unknown" : std::to_string(probe.lost)));
  if (const Metric* const cost = trusted_cost_per_hit(probe)) {
    writer.comment("metric", fmt::format("cost_per_hit {} {}", plain_number(cost->value),
                                         unit_on(kernel_of(validation, probe), *cost)));
  }
  for (const Finding& note : probe.notes)
    writer.comment("warning", to_diagnostic(probe.source, note, "warning").render());

  const std::string name = probe.kernel + "/" + probe.name;
  if (probe.fails_gate(validation.strict)) {
    writer.test(false, name);
  } else if (probe.status == ProbeStatus::error) {
    writer.test(false, name, "ERROR", probe.finding.message);
  } else if (probe.status == ProbeStatus::ok) {
    writer.test(true, name);
  } else {
    writer.test(true, name, probe.expected ? "XFAIL" : "SKIP", status + ": " + probe.finding.message);
  }
}

}  // namespace

std::string render_ktap(const Result& result, const Style& /*style*/) {
  KtapWriter writer;
  writer.describe(result.kernels);
  for (const std::string& line : describe_mitigations(result.kernels)) writer.comment("note", line);
  if (const std::string legend = describe_estimates(result); !legend.empty()) writer.comment("note", legend);
  for (const std::string& note : result.notes) writer.comment("note", note);
  for (const Cell& cell : result.cells) add_cell(writer, result, cell);
  // A parser would show a run that judged nothing as green.
  if (!result.reason.empty()) writer.test(false, "verdict", "ERROR", result.reason);
  return writer.finish(result.verdict, verdict_summary(result));
}

std::string render_validation_ktap(const Validation& validation, const Style& /*style*/) {
  KtapWriter writer;
  writer.describe(validation.kernels);
  for (const ProbeReport& probe : validation.probes) add_probe(writer, validation, probe);
  if (validation.probes.empty()) writer.test(false, "verdict", "ERROR", verdict_summary(validation));
  return writer.finish(validation.verdict, verdict_summary(validation));
}

}  // namespace tracegate
