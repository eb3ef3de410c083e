#include <fmt/core.h>

#include <algorithm>

#include "report/formats.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"
#include "report/result/text_tables.h"
#include "report/summary.h"
#include "report/table.h"

namespace tracegate {
namespace {

std::string indented(std::string_view text, std::size_t indent) {
  std::string lines;
  for (const std::string& line : split(text, "\r\n"))
    lines += std::string(indent, ' ') + printable(line) + "\n";
  return lines;
}

std::string render_header(const Result& result, const Style& style) {
  Table table;
  for (const KernelRun& kernel : result.kernels) {
    const std::string& release = kernel.environment.release;
    table.add({{kernel.label, Colour::bold},
               {release.empty() ? "-" : release},
               {clock_description(kernel), kernel.has_emulated_time() ? Colour::yellow : Colour::plain}});
  }
  if (result.judged_against.empty()) return table.render(style);
  return table.render(style) + indented("Judged against " + result.judged_against, 0);
}

std::string render_remarks(const std::vector<CellRemark>& remarks, const Style& style) {
  std::string text;
  for (const CellRemark& remark : remarks) {
    text += fmt::format("{} {}\n{}", paint(remark.word, remark.colour, style), printable(remark.cells),
                        indented(remark.text, 4));
  }
  return text;
}

std::string render_notes(const Result& result, const Style& style) {
  if (result.notes.empty()) return "";
  return paint("Differences from the baseline", Colour::bold, style) + "\n" +
         indented(join(result.notes, "\n"), 2);
}

std::string render_profiles(const Result& result, const Style& style) {
  const std::string profiles = describe_profiles(result);
  return profiles.empty() ? "" : paint("By function", Colour::bold, style) + "\n" + indented(profiles, 2);
}

// The worst come last, where the eye lands when a run ends.
std::vector<CellRemark> problems_worst_last(const Result& result) {
  std::vector<CellRemark> remarks = problems_of(result);
  // Reversing each run of one status first keeps the order of the table within it.
  for (auto first = remarks.begin(); first != remarks.end();) {
    const auto last =
        std::find_if(first, remarks.end(), [&](const CellRemark& r) { return r.word != first->word; });
    std::reverse(first, last);
    first = last;
  }
  std::reverse(remarks.begin(), remarks.end());
  return remarks;
}

}  // namespace

std::string render_text(const Result& result, const Style& style) {
  Strings sections{render_header(result, style),
                   render_costs(result, style),
                   render_observations(result, style),
                   render_profiles(result, style),
                   render_remarks(warnings_of(result), style),
                   render_notes(result, style),
                   render_remarks(improvements_of(result), style),
                   render_remarks(problems_worst_last(result), style),
                   verdict_line(result.verdict, verdict_summary(result), style)};
  std::erase(sections, "");
  return join(sections, "\n");
}

}  // namespace tracegate
