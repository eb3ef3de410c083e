#include "report/result/resources.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "judge/gate/resources.h"

namespace tracegate {
namespace {

std::string name_in(const Result& result, const Cell& cell) {
  return result.kernels.size() > 1 ? cell.path() : cell.scenario + "/" + cell.tracer;
}

std::string to_hundredths(double value) {
  return format_number(std::round(value * 100) / 100);
}

// What a tracer shares comes before what its workload does anyway.
std::vector<SharedLine> lines_of(const Result& result, const Cell& cell) {
  std::vector<SharedLine> lines = cell.shared_lines;
  const Cell* const control = result.find_cell(cell.kernel, cell.scenario, control_tracer);
  if (cell.is_control() || control == nullptr) return lines;
  std::stable_partition(lines.begin(), lines.end(), [&](const SharedLine& line) {
    return std::ranges::none_of(control->shared_lines,
                                [&](const SharedLine& usual) { return usual.name.data == line.name.data; });
  });
  return lines;
}

// Members give way first.
std::string brief_name(DataName name, std::size_t width) {
  for (Strings& members = name.members; members.size() > 2 && describe(name).size() > width;) {
    members.pop_back();
    members.back() = "...";
  }
  return shorten(describe(name), width);
}

Table sharing_table(const Result& result, std::size_t most_rows, std::size_t name_width) {
  Table table =
      Table::with_columns({{{"data"}}, {{"transfers"}, Align::right}, {{"sharing"}}, {{"written by"}}});
  table.section_heading = "cell";
  table.sections.clear();
  for (const Cell& cell : result.cells) {
    const Metric* const transfers = find_metric(cell.metrics, metric::line_transfers);
    const Metric* const ipis = find_metric(cell.metrics, metric::ipis);
    if (transfers == nullptr || ipis == nullptr || !is_resource(cell, metric::line_transfers)) continue;
    table.sections.push_back({name_in(result, cell)});
    table.add(
        {{"all lines; IPIs: " + to_hundredths(ipis->value)}, {to_hundredths(transfers->value)}, {""}, {""}});
    const std::vector<SharedLine> lines = lines_of(result, cell);
    for (const SharedLine& line : std::span(lines).first(std::min(lines.size(), most_rows))) {
      table.add({{.text = brief_name(line.name, name_width), .form = Table::Entry::Form::code},
                 {format_number(line.transfers)},
                 {kind_of_sharing(line)},
                 {.text = line.writers.empty() ? "" : shorten(line.writers[0], name_width),
                  .form = Table::Entry::Form::code}});
    }
  }
  return table;
}

Table memory_table(const Result& result, std::size_t most_rows, bool only_retained) {
  Table table = Table::with_columns(
      {{{"cell"}}, {{"allocated"}, Align::right}, {{"retained"}, Align::right}, {{"most in"}}});
  for (const Cell& cell : result.cells) {
    if (!cell.memory || cell.memory->pools.empty()) continue;
    if (only_retained && cell.memory->total(&PoolUse::retained) == 0) continue;
    std::multimap<std::pair<double, double>, std::string, std::greater<>> largest;
    for (const auto& [name, use] : cell.memory->pools) {
      largest.emplace(
          std::pair(use.retained, use.allocated),
          use.retained_by.empty() ? name : fmt::format("{} (retained by {})", name, use.retained_by));
    }
    Strings pools;
    for (const auto& [bytes, name] : largest) {
      if (pools.size() < most_rows) pools.push_back(name);
    }
    table.add({{name_in(result, cell)},
               {format_number(cell.memory->total(&PoolUse::allocated))},
               {format_number(cell.memory->total(&PoolUse::retained))},
               {join(pools, ", ")}});
  }
  return table;
}

}  // namespace

std::vector<ResourceTable> resource_tables(const Result& result, std::size_t most_rows,
                                           std::size_t name_width, bool is_brief) {
  std::vector<ResourceTable> tables{
      {"Shared cache lines, for one operation", sharing_table(result, most_rows, name_width),
       "A transfer is a move of a line between CPUs. The count is an upper bound, and not a time.\n"
       "The guest's CPUs take turns, so cost holds no contention, and a latency includes the others' work."},
      {"Kernel memory, in bytes for one operation", memory_table(result, most_rows, is_brief)}};
  std::erase_if(tables, [](const ResourceTable& one) {
    return std::ranges::all_of(one.table.sections,
                               [](const Table::Section& section) { return section.rows.empty(); });
  });
  return tables;
}

}  // namespace tracegate
