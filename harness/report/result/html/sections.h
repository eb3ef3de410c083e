#pragma once

#include <vector>

#include "model/result.h"
#include "report/html_page.h"
#include "report/html_setting.h"

// The parts of the pages. Each is empty if it has nothing to show.
namespace tracegate::html {

Markup overhead_section(const Result& result);
Markup trends_section(const Result& result);
Markup steps_section(const Result& result);
Markup changes_section(const Result& result);
Markup latency_section(const Result& result);
Markup functions_section(const Result& result);
Markup flames_section(const Result& result);

// The functions behind a failure: those that changed most, or else where the overhead or cost goes.
Markup failure_functions(const Result& result, const Cell& cell);

// The cells that have a flame graph, in the order of the page's list.
std::vector<const Cell*> cells_with_flames(const Result& result);

// All cells: failures, then improvements and doubts, then the rest. Where a page has no room for all, it
// takes the first of these.
std::vector<const Cell*> cells_by_interest(const Result& result);

}  // namespace tracegate::html
