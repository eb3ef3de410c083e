#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace tracegate::bench {

struct Target {
  std::string words;
  bool is_met = false;
};

class MarkdownTable {
 public:
  // A heading that starts with '>' aligns its column to the right.
  explicit MarkdownTable(Strings headings) : headings_(std::move(headings)) {}

  void add(Strings row) { rows_.push_back(std::move(row)); }
  // A miss is told on standard error, since the manual holds only the figures.
  void add(const Strings& row, const Target& target);
  void print() const;

 private:
  Strings headings_;
  std::vector<Strings> rows_;
};

void print_paragraph(std::string_view text);

// With its sign, and in the manner of format_number and format_percent.
std::string signed_number(double value);
std::string signed_percent(double share);

}  // namespace tracegate::bench
