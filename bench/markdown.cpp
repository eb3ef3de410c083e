#include "markdown.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace tracegate::bench {
namespace {

void print_row(const Strings& entries) {
  fmt::print("| {} |\n", join(entries, " | "));
}

std::string with_sign(const std::string& figure) {
  return figure.starts_with('-') || figure == "0" || figure == "0%" ? figure : "+" + figure;
}

}  // namespace

void MarkdownTable::add(const Strings& row, const Target& target) {
  if (!target.is_met) fmt::print(stderr, "not {}: {}\n", target.words, join(row, " | "));
  add(row);
}

void MarkdownTable::print() const {
  Strings names;
  Strings rules;
  for (const std::string& heading : headings_) {
    const bool is_right = heading.starts_with('>');
    names.push_back(heading.substr(is_right ? 1 : 0));
    rules.emplace_back(is_right ? "---:" : "---");
  }
  fmt::print("\n");
  print_row(names);
  print_row(rules);
  for (const Strings& row : rows_) print_row(row);
}

void print_paragraph(std::string_view text) {
  fmt::print("\n{}\n", text);
}

std::string signed_number(double value) {
  return with_sign(format_number(std::round(value * 10) / 10));
}

std::string signed_percent(double share) {
  return with_sign(format_percent(share));
}

}  // namespace tracegate::bench
