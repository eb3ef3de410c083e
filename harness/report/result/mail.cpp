// Plain text for a mailing list: short lines, no colour, and no table wider than a mail reader shows.

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/units.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/summary.h"
#include "report/table.h"

namespace tracegate {
namespace {

constexpr std::size_t mail_width = 72;

// Lines that are indented belong to a table, and stay whole.
std::string wrapped_for_mail(std::string_view text, std::size_t indent = 0) {
  std::string wrapped;
  for (const std::string& line : split(printable(text), "\n")) {
    std::string row(indent, ' ');
    bool has_word = false;
    for (const std::string& word : line.starts_with(' ') ? Strings{line} : split(line)) {
      if (has_word && display_width(row) + 1 + display_width(word) > mail_width) {
        wrapped += row + "\n";
        row.assign(indent == 0 ? 0 : indent + 2, ' ');
        has_word = false;
      }
      row += (std::exchange(has_word, true) ? " " : "") + word;
    }
    wrapped += row + "\n";
  }
  return wrapped;
}

struct MovedMetric {
  const Cell* cell;
  std::string name;
  double before;
  double after;

  std::string change() const { return before > 0 ? format_change(after / before - 1) : "new"; }
  // Of two figures that began at 0, neither comes first.
  double size() const { return before > 0 ? std::abs(after / before - 1) : 1e9; }
};

// Those that the reasons of failed, or else improved, cells name. The largest change comes first.
std::vector<MovedMetric> moved_metrics(const Result& result, bool failed) {
  std::vector<MovedMetric> moved;
  for (const Cell& cell : result.cells) {
    if (failed ? cell.judgement.status != Status::fail : !cell.judgement.improved) continue;
    for (const auto& [name, figure] : cell.metrics) {
      const MetricChange judged = cell.judgement.of(name);
      const std::string reason = "\n" + cell.judgement.reason;
      if (judged.baseline &&
          (contains(reason, "\n" + name + " grew") || contains(reason, "\n" + name + " fell")))
        moved.push_back({&cell, name, judged.expected.value_or(*judged.baseline), figure.value});
    }
  }
  std::ranges::stable_sort(moved, std::greater(), &MovedMetric::size);
  return moved;
}

std::string mail_cell_name(const Result& result, const Cell& cell) {
  const auto tested = std::ranges::count(result.kernels, false, &KernelRun::is_reference);
  return (tested > 1 ? cell.kernel + "/" : "") + cell.scenario + (cell.is_control() ? "" : "/" + cell.tracer);
}

std::string mail_subject(const Result& result, const std::vector<MovedMetric>& worse,
                         const std::vector<MovedMetric>& better) {
  if (worse.empty() && (better.empty() || result.verdict != Verdict::pass))
    return "tracegate: " + to_lower(verdict_word(result.verdict));
  const MovedMetric& most = worse.empty() ? better[0] : worse[0];
  const std::optional<Cause>& cause = most.cell->judgement.cause;
  return fmt::format("{}{}: {} {}{}", worse.empty() ? "" : "[REGRESSION] ",
                     mail_cell_name(result, *most.cell), most.name, most.change(),
                     cause && !cause->calls.empty() ? " in " + cause->calls[0].function : "");
}

std::string mail_kernels(const Result& result) {
  std::string text;
  for (const KernelRun& kernel : result.kernels) {
    const Environment& environment = kernel.environment;
    text += wrapped_for_mail(
        fmt::format("{}: {}, {}", kernel.is_reference ? "Reference" : "Tested", kernel.label,
                    environment.release.empty() ? "which did not boot" : environment.release));
    if (!environment.commit.empty()) text += printable("  commit " + environment.commit) + "\n";
  }
  if (std::ranges::none_of(result.kernels, &KernelRun::is_reference) && !result.judged_against.empty())
    text += wrapped_for_mail("Reference: " + result.judged_against);
  return text + wrapped_for_mail(join(result.notes, "\n"), 2);
}

std::string mail_changes(const Result& result, const char* title, const std::vector<MovedMetric>& moved) {
  if (moved.empty()) return "";
  Table table = Table::with_columns({{{"change"}, Align::right},
                                     {{"before"}, Align::right},
                                     {{"after"}, Align::right},
                                     {{"metric"}},
                                     {{"workload"}}});
  for (const MovedMetric& one : moved) {
    table.add({{one.change()},
               {format_cost(one.before)},
               {format_cost(one.after)},
               {one.name},
               {mail_cell_name(result, *one.cell)}});
  }
  return fmt::format("{}, for one operation:\n\n{}", title, table.render({}, 2));
}

std::string mail_method(const Result& result) {
  const KernelRun& kernel = result.kernels.back();
  if (kernel.clock == Clock::wall)
    return wrapped_for_mail("Costs are " + cost_unit(kernel) + ", on " + kernel.environment.cpu_model + ".");
  return wrapped_for_mail(
      fmt::format("Costs are instructions, the kernel's included, counted in QEMU {} with -icount. Cycles "
                  "are estimated from "
                  "counted events, and line transfers are an upper bound. None of them is a measured time.",
                  kernel.environment.qemu));
}

std::string mail_command(const Result& result) {
  if (result.command.empty()) return "";
  std::string text = "To reproduce, with tracegate " + on_one_line(result.tool_version) + ":\n\n  tracegate";
  std::size_t width = 11;
  for (const std::string& word : std::span(result.command).subspan(1)) {
    const std::string typed = printable(shell_words({word}));
    const bool fits = width + 1 + typed.size() <= mail_width - 2;
    text += (fits ? " " : " \\\n    ") + typed;
    width = (fits ? width + 1 : 4) + typed.size();
  }
  return text + "\n";
}

}  // namespace

std::string render_mail(const Result& result, const Style& /*style*/) {
  constexpr std::size_t most_explained = 5;
  const std::vector<MovedMetric> worse = moved_metrics(result, true);
  const std::vector<MovedMetric> better = moved_metrics(result, false);
  Strings parts{"Subject: " + on_one_line(mail_subject(result, worse, better)) + "\n", mail_kernels(result),
                mail_changes(result, "Regressions", worse), mail_changes(result, "Improvements", better)};
  std::vector<CellRemark> remarks = problems_of(result);
  append(remarks, improvements_of(result));
  for (const CellRemark& remark : std::span(remarks).first(std::min(remarks.size(), most_explained)))
    parts.push_back(wrapped_for_mail(remark.word + " " + remark.cells) + wrapped_for_mail(remark.text, 2));
  if (remarks.size() > most_explained)
    parts.push_back(fmt::format("The full report explains {} more.\n", remarks.size() - most_explained));
  parts.push_back(wrapped_for_mail(verdict_word(result.verdict) + ": " + verdict_summary(result) + "."));
  if (!result.kernels.empty()) parts.push_back(mail_method(result));
  parts.push_back(mail_command(result));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace tracegate
