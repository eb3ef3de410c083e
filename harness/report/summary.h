#pragma once

#include <string>
#include <vector>

#include "model/result.h"
#include "report/style.h"

namespace tracegate {

// What the reports say in words. No text here has been made printable or escaped yet.

// A remark, and the cells that share it.
struct CellRemark {
  std::string word;  // such as "FAIL"
  Colour colour = Colour::plain;
  std::string cells;  // "debian-6.1: read/ebpf, fork/*; debian-6.12: all 40 cells"
  std::string text;   // may have several lines
};

// Cells that did not pass, worst first. New cells are among them only if they fail the gate.
std::vector<CellRemark> problems_of(const Result& result);
std::vector<CellRemark> improvements_of(const Result& result);
std::vector<CellRemark> warnings_of(const Result& result);
// Those of them that are about the machine, and no one cell.
std::vector<CellRemark> machine_warnings_of(const Result& result);
// What it is, and its remedy on a second line.
std::string describe(const Disturbance& disturbance);

// "PASS", "FAIL" or "INCOMPLETE".
std::string verdict_word(Verdict verdict);
// The last line of a text report, printable.
std::string verdict_line(Verdict verdict, std::string_view summary, const Style& style);
// What follows the word: "80 cells: 78 pass, 2 fail", and whatever else limits or explains the verdict.
std::string verdict_summary(const Result& result);

}  // namespace tracegate
