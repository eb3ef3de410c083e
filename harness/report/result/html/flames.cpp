#include <algorithm>
#include <cmath>
#include <map>

#include "judge/judge.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"
#include "report/table.h"

namespace tracegate::html {
namespace {

// Each graph keeps its widest frames. The first few, which are the failures if there are any, keep more.
constexpr std::size_t most_graphs = 100;
constexpr std::size_t detailed_graphs = 5;
constexpr std::size_t frames_in_detail = 4000;
constexpr std::size_t frames_in_others = 40'000;  // in all
constexpr std::size_t longest_name = 200;

struct Cost {
  double total = 0;
  double self = 0;
};

struct Frame {
  std::string_view name;
  std::size_t depth = 0;
  Cost now;
  Cost before;
  // Places in the tree. In reverse, so that they come off a stack in the order of their names.
  std::map<std::string_view, std::size_t, std::greater<>> callees;

  double width() const { return std::max(now.total, before.total); }
};
// The root comes first, and each frame after its caller.
using Tree = std::vector<Frame>;

void add_stacks(Tree& tree, const Costs& stacks, Cost Frame::*side) {
  for (const auto& [stack, cost] : stacks) {
    if (cost <= 0) continue;
    std::size_t place = 0;
    (tree[0].*side).total += cost;
    for (std::string_view rest = stack; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(';'));
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
      const std::size_t depth = tree[place].depth + 1;
      place = tree[place].callees.try_emplace(name, tree.size()).first->second;
      if (place == tree.size()) tree.push_back({name, depth});
      (tree[place].*side).total += cost;
    }
    (tree[place].*side).self += cost;
  }
}

// Whether each frame is among the widest. No frame is wider than its caller, so these form a tree.
std::vector<bool> widest(const Tree& tree, std::size_t count) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(tree.size());
  for (std::size_t i = 0; i < tree.size(); ++i) order.emplace_back(-tree[i].width(), i);
  std::sort(order.begin(), order.end());
  std::vector<bool> kept(tree.size());
  for (std::size_t i = 0; i < std::min(count, order.size()); ++i) kept[order[i].second] = true;
  return kept;
}

// Numbers the names of all graphs, so that the page holds each once.
class NameTable {
 public:
  std::size_t number_of(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, names_.size());
    if (is_new) names_.emplace_back(name.size() > longest_name ? shorten(name, longest_name) : name);
    return entry->second;
  }
  std::string joined() const { return join(names_, ";"); }

 private:
  std::map<std::string_view, std::size_t> numbers_;
  Strings names_;
};

// Zero is left out, as most frames did not change.
std::string brief(double cost) {
  const double rounded = std::round(cost * 1000) / 1000;
  return rounded == 0 ? "" : fmt::format("{}", rounded);
}

// flames.js reads these attributes, and describes them.
Markup graph_of(const Result& result, const Cell& cell, const std::string& unit, std::size_t most_frames,
                NameTable& names) {
  Tree tree{{"all"}};
  add_stacks(tree, cell.profile.stacks, &Frame::now);
  add_stacks(tree, cell.judgement.reference_stacks, &Frame::before);
  const bool by_stack = !cell.judgement.reference_stacks.empty();
  const bool by_function = !by_stack && has_before(cell.judgement.explanation);
  std::map<std::string_view, double> function_changes;
  if (by_function) {
    for (const FunctionChange& function : cell.judgement.explanation)
      function_changes[function.function] = function.change();
  }

  const std::vector<bool> kept = widest(tree, most_frames);
  Strings frames;
  for (std::vector<std::size_t> pending{0}; !pending.empty();) {
    const Frame& frame = tree[pending.back()];
    pending.pop_back();
    const double change = by_stack ? frame.now.self - frame.before.self : function_changes[frame.name];
    frames.push_back(fmt::format("{},{},{},{},{},{}", names.number_of(frame.name), frame.depth,
                                 brief(frame.now.total), brief(frame.now.self), brief(change),
                                 brief(by_stack ? frame.now.total - frame.before.total : 0)));
    frames.back().erase(frames.back().find_last_not_of(',') + 1);
    for (const auto& [name, callee] : frame.callees) {
      if (kept[callee]) pending.push_back(callee);
    }
  }
  const bool has_moved = cell.judgement.status == Status::fail || cell.judgement.improved;
  return markup(
      R"(<option data-unit="{}" data-change="{}" data-dropped="{}"{}{} data-frames="{}">{}{}</option>)"
      "\n",
      unit,
      by_stack      ? "stack"
      : by_function ? "function"
                    : "",
      tree.size() - frames.size(), Markup{cell.profile.sampled ? " data-sampled" : ""},
      Markup{has_moved ? " data-moved" : ""}, join(frames, " "), cell.path(),
      has_moved ? " (" + figures_of(result, cell).verdict + ")" : "");
}

// A profiler's own samples, as a cell that has them for its profile.
Cell as_recorded(const Cell& cell) {
  return {.kernel = cell.kernel,
          .scenario = cell.scenario,
          .tracer = cell.tracer + ", as it recorded",
          .profile = cell.recorded};
}

std::vector<const Cell*> cells_with_stacks(const Result& result) {
  std::vector<const Cell*> cells = cells_by_interest(result);
  std::erase_if(cells, [](const Cell* cell) { return cell->profile.stacks.empty() || count_problem(*cell); });
  return cells;
}

}  // namespace

std::vector<const Cell*> cells_with_flames(const Result& result) {
  std::vector<const Cell*> cells = cells_with_stacks(result);
  cells.resize(std::min(cells.size(), most_graphs));
  return cells;
}

Markup flames_section(const Result& result) {
  const std::vector<const Cell*> cells = cells_with_flames(result);
  std::vector<Cell> recordings;
  for (const Cell& cell : result.cells) {
    if (!cell.recorded.empty() && recordings.size() < most_graphs) recordings.push_back(as_recorded(cell));
  }
  if (cells.empty() && recordings.empty()) return {};
  NameTable names;
  Markup graphs;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t share =
        i < detailed_graphs ? frames_in_detail : frames_in_others / (cells.size() - detailed_graphs);
    graphs += graph_of(result, *cells[i], cost_unit(result.kernel(cells[i]->kernel)),
                       std::min(share, frames_in_detail), names);
  }
  for (const Cell& recording : recordings) {
    graphs += graph_of(result, recording, "% of samples",
                       std::min(frames_in_others / recordings.size(), frames_in_detail), names);
  }
  return fill(
      "flames.html",
      {{"names", escaped(names.joined())},
       {"graphs", graphs},
       {"left_out", left_out(cells_with_stacks(result).size() - cells.size(), "graph", "stacks.folded")}});
}

}  // namespace tracegate::html
