#include "report/markdown_writer.h"

#include <fmt/core.h>

#include <cctype>

namespace tracegate::markdown {

namespace {

std::string code_in_table(std::string_view raw) {
  std::string text;
  for (const char c : printable(raw)) {
    if (c == '|') text += '\\';
    text += c == '\n' ? ' ' : c;
  }
  std::string fence = "`";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || text.empty() ? " " : "", text);
}

std::string table_row(const Strings& entries) {
  return "| " + join(entries, " | ") + " |\n";
}

std::string entry_text(const Table::Entry& entry) {
  const std::string text =
      entry.form == Table::Entry::Form::code ? code_in_table(entry.text) : escaped(entry.text);
  return entry.colour == Colour::red || entry.colour == Colour::bold ? "**" + text + "**" : text;
}

}  // namespace

std::string escaped(std::string_view raw) {
  const std::string text = printable(raw);
  const auto is_word_at = [&](std::size_t i) {
    return i < text.size() && std::isalnum(static_cast<unsigned char>(text[i])) != 0;
  };
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_inside_word = text[i] == '_' && i > 0 && is_word_at(i - 1) && is_word_at(i + 1);
    if (contains("\\`*_[]<>|&~#$", text.substr(i, 1)) && !is_inside_word) safe += '\\';
    safe += text[i] == '\n' ? ' ' : text[i];
  }
  return safe;
}

std::string code_block(std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}text\n{1}\n{0}\n", fence, printable(join(split(text, "\r\n"), "\n")));
}

// Markdown has one row of headings and no spans: a group's title goes before its first heading, and a
// section's in a column of its own.
std::string render_table(const Table& table) {
  Strings headings;
  Strings rule;
  for (const Table::Column& column : table.columns) {
    headings.push_back(escaped(column.heading.text));
    rule.emplace_back(column.align == Align::left ? ":--" : "--:");
  }
  for (const Table::Group& group : table.groups) headings[group.first].insert(0, escaped(group.title) + " ");
  const auto line = [&](const std::string& of_section, Strings entries) {
    if (!table.section_heading.empty()) entries.insert(entries.begin(), of_section);
    return table_row(entries);
  };
  std::string text = line(table.section_heading, headings) + line(":--", rule);
  for (const Table::Section& section : table.sections) {
    for (const Table::Row& row : section.rows) {
      Strings entries;
      std::ranges::transform(row, std::back_inserter(entries), entry_text);
      text += line(&row == section.rows.data() ? entry_text({section.title, Colour::bold}) : "", entries);
    }
  }
  return text;
}

std::string fit_comment(const Strings& blocks, std::string_view full_report) {
  // GitHub refuses a comment of more than 65,536 characters.
  constexpr std::size_t size_limit = 60'000;
  std::string text;
  bool is_cut = false;
  for (const std::string& block : blocks) {
    const bool fits = text.size() + block.size() <= size_limit;
    if (fits) text += (text.empty() ? "" : "\n") + block;
    is_cut |= !fits;
  }
  if (!is_cut) return text;
  return fmt::format("{}\nParts were left out to fit a comment; {} has everything.\n", text, full_report);
}

}  // namespace tracegate::markdown
