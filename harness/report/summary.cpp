#include "report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/names.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"

namespace tracegate {
namespace {

using CellList = std::vector<const Cell*>;

// Names a kernel's chosen cells briefly: "all 40 cells", or "fork/*, */ebpf, read/kprobe-hist".
std::string name_cells_of(const Result& result, const KernelRun& kernel, CellList chosen) {
  std::erase_if(chosen, [&](const Cell* cell) { return cell->kernel != kernel.label; });
  std::map<std::string, std::size_t> existing;
  std::map<std::string, std::size_t> matched;
  const auto patterns = [](const Cell& cell) {
    return std::array<std::string, 3>{"*/*", cell.scenario + "/*", "*/" + cell.tracer};
  };
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    for (const std::string& pattern : patterns(cell)) ++existing[pattern];
  }
  for (const Cell* cell : chosen) {
    for (const std::string& pattern : patterns(*cell)) ++matched[pattern];
  }

  Strings names;
  for (const Cell* cell : chosen) {
    std::string name = cell->scenario + "/" + cell->tracer;
    for (const std::string& pattern : patterns(*cell)) {
      if (matched[pattern] == 1 || matched[pattern] != existing[pattern]) continue;
      name = pattern == "*/*" ? "all " + count_of(chosen.size(), "cell") : pattern;
      break;
    }
    add_once(names, name);
  }
  return join(names, ", ");
}

std::string name_cells(const Result& result, const CellList& cells) {
  Strings parts;
  for (const KernelRun& kernel : result.kernels) {
    const std::string names = name_cells_of(result, kernel, cells);
    if (!names.empty()) parts.push_back(kernel.label + ": " + names);
  }
  return join(parts, "; ");
}

// Gathers the cells that share a remark, in order of first appearance.
class RemarkList {
 public:
  void add(const Cell& cell, const CellRemark& remark) {
    auto group = std::find_if(groups_.begin(), groups_.end(), [&](const Group& candidate) {
      return candidate.remark.word == remark.word && candidate.remark.text == remark.text;
    });
    if (group == groups_.end()) group = groups_.insert(group, {remark, {}});
    // The reference kernel's cell must not hide that the same cell fails --strict on the kernel under test.
    if (group->remark.colour == Colour::dim) group->remark.colour = remark.colour;
    if (group->cells.empty() || group->cells.back() != &cell) group->cells.push_back(&cell);
  }

  void add_reason(const Result& result, const Cell& cell) {
    const Figures figures = figures_of(result, cell);
    add(cell, {.word = figures.verdict, .colour = figures.colour, .text = explained_reason(result, cell)});
  }

  std::vector<CellRemark> finish(const Result& result) const {
    std::vector<CellRemark> remarks;
    remarks.reserve(groups_.size());
    for (const Group& group : groups_)
      remarks.emplace_back(group.remark).cells = name_cells(result, group.cells);
    return remarks;
  }

 private:
  struct Group {
    CellRemark remark;
    CellList cells;
  };
  std::vector<Group> groups_;
};

}  // namespace

std::vector<CellRemark> problems_of(const Result& result) {
  RemarkList list;
  for (const Status status :
       {Status::fail, Status::error, Status::inconclusive, Status::unsupported, Status::fresh}) {
    for (const Cell& cell : result.cells) {
      if (cell.judgement.status != status || (status == Status::fresh && !result.fails_gate(cell))) continue;
      list.add_reason(result, cell);
    }
  }
  return list.finish(result);
}

std::vector<CellRemark> improvements_of(const Result& result) {
  RemarkList list;
  for (const Cell& cell : result.cells) {
    if (cell.judgement.improved || (cell.judgement.differs && cell.judgement.status != Status::fail))
      list.add_reason(result, cell);
  }
  return list.finish(result);
}

std::vector<CellRemark> warnings_of(const Result& result) {
  RemarkList list;
  for (const Cell& cell : result.cells) {
    for (const std::string& warning : cell.warnings) {
      list.add(cell, {.word = "warning", .colour = Colour::yellow, .text = warning});
    }
  }
  std::vector<CellRemark> remarks = machine_warnings_of(result);
  for (CellRemark& remark : list.finish(result)) remarks.push_back(std::move(remark));
  return remarks;
}

std::string describe(const Disturbance& disturbance) {
  return fmt::format("{}\nremedy: {}", disturbance.message, disturbance.remedy());
}

std::vector<CellRemark> machine_warnings_of(const Result& result) {
  std::vector<CellRemark> remarks;
  for (const KernelRun& kernel : result.kernels) {
    for (const Disturbance& disturbance : kernel.warnings) {
      const std::string text = describe(disturbance);
      const auto same = std::ranges::find(remarks, text, &CellRemark::text);
      if (same != remarks.end()) {
        same->cells += ", " + kernel.label;
      } else {
        remarks.push_back({"warning", Colour::yellow, kernel.label, text});
      }
    }
  }
  return remarks;
}

std::string verdict_word(Verdict verdict) {
  return verdict == Verdict::pass ? "PASS" : verdict == Verdict::fail ? "FAIL" : "INCOMPLETE";
}

std::string verdict_line(Verdict verdict, std::string_view summary, const Style& style) {
  const Colour colour = verdict == Verdict::pass ? Colour::green : Colour::red;
  return fmt::format("{}  {}\n", paint(verdict_word(verdict), colour, style), printable(summary));
}

std::string verdict_summary(const Result& result) {
  std::map<Status, std::size_t> counts;
  std::size_t improved = 0;
  std::size_t references = 0;
  bool failed_by_strictness = false;
  for (const Cell& cell : result.cells) {
    const bool is_reference =
        cell.judgement.status == Status::pass && result.kernel(cell.kernel).is_reference;
    ++(is_reference ? references : counts[cell.judgement.status]);
    if (cell.judgement.improved) ++improved;
    failed_by_strictness |= cell.judgement.status != Status::fail && result.fails_gate(cell);
  }

  Strings parts;
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", format_count(count), name_of(status)));
    if (status == Status::pass && improved > 0) parts.back() += fmt::format(" ({} improved)", improved);
  }
  if (references > 0) parts.push_back(format_count(references) + " reference");

  std::string summary = count_of(result.cells.size(), "cell");
  if (!parts.empty()) summary += ": " + join(parts, ", ");
  if (failed_by_strictness) summary += "; --strict accepts only passes";
  if (!result.reason.empty()) {
    summary += "; " + result.reason;
  } else if (!result.replaces.empty()) {
    summary += fmt::format("; not gated, as they replace the {}, from which {} differ", result.replaces,
                           format_count(std::ranges::count_if(
                               result.cells, [](const Cell& cell) { return cell.judgement.differs; })));
  } else if (result.judged_against.empty()) {
    summary += "; no baselines, so only counts and budgets were checked";
  }
  if (result.shard) {
    summary += fmt::format("; this is shard {}/{}, and `merge` gives the run's verdict", result.shard->index,
                           result.shard->count);
  }
  return summary;
}

}  // namespace tracegate
