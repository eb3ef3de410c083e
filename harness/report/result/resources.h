#pragma once

// What the reports say of shared lines and kernel memory.

#include "model/result.h"
#include "report/table.h"

namespace tracegate {

struct ResourceTable {
  std::string title;
  Table table;
  std::string legend;
};

// Each is left out if it would be empty. A cell gets up to `most_rows` lines or pools. A brief report has
// only the memory of cells that retain some.
std::vector<ResourceTable> resource_tables(const Result& result, std::size_t most_rows,
                                           std::size_t name_width, bool is_brief = false);

}  // namespace tracegate
