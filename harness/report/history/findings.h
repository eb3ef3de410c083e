#pragma once

#include <string>
#include <vector>

#include "model/history.h"
#include "report/style.h"
#include "report/table.h"

namespace tracegate {

// What the text and the page of a history say. No text here has been made printable or escaped yet.

// The cells of one kernel that changed at one result, drifted between the same two, or broke at one.
struct HistoryFinding {
  struct Row {
    const Trend* trend = nullptr;
    const Shift* shift = nullptr;  // null for a break
  };
  std::string word;  // "change", "drift" or "break"
  Colour colour = Colour::plain;
  std::string kernel;  // the label, with the clock if the history has it on both
  const StoredResult* from = nullptr;
  const StoredResult* to = nullptr;
  Strings differences;
  std::vector<Row> rows;

  // "at 2026-01-31T12:00:00Z", or "from ... to ...".
  std::string when() const;
  // The differences, or that there are none.
  Strings causes() const;
};

// By the result at which each ends, oldest first.
std::vector<HistoryFinding> findings_of(const History& history);

// Of the rows that are no break.
Table shift_table(const HistoryFinding& finding);

// The trends of one kernel on one clock.
struct TrendGroup {
  std::string title;  // "debian-6.12 (instructions/op)"
  std::vector<const Trend*> trends;
};
std::vector<TrendGroup> trend_groups(const History& history);

Colour colour_of(const Shift& shift);
// "steady", "2 changes, drift, 3 left out".
std::string trend_remark(const Trend& trend);
Colour colour_of(const Trend& trend);

// "120 results in runs, from ... to ...".
std::string history_span(const History& history);
// "80 cells: 5 change points, 1 drift".
std::string history_summary(const History& history);

inline constexpr const char* history_legend =
    "Figures are the cost of 'none' and the overhead of a tracer. Changes are shares of the cell's cost.";

}  // namespace tracegate
