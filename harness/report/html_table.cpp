#include "report/html_page.h"

namespace tracegate::html {
namespace {

Markup content_of(const Table::Entry& entry) {
  if (!entry.html.empty()) return {entry.html};
  if (entry.form == Table::Entry::Form::status) return badge(entry.text, entry.colour);
  if (entry.form == Table::Entry::Form::code) return markup("<code>{}</code>", entry.text);
  if (entry.colour == Colour::bold) return markup("<b>{}</b>", entry.text);
  return entry.colour == Colour::plain
             ? escaped(entry.text)
             : markup(R"(<span class="{}">{}</span>)", tone(entry.colour), entry.text);
}

// The first entry of a row names it.
Markup render_row(const Table& table, const Table::Row& row, bool is_heading) {
  Markup cells;
  for (std::size_t i = 0; i < row.size(); ++i) {
    Strings classes = split(table.columns.at(i).classes);
    if (table.columns[i].align == Align::right) classes.emplace_back("number");
    if (std::ranges::count(table.groups, i, &Table::Group::first) > 0) classes.emplace_back("first");
    cells +=
        markup("<{0}{1}{2}>{3}</{0}>", is_heading || i == 0 ? "th" : "td",
               Markup{!is_heading && i == 0 ? R"( scope="row")" : ""},
               classes.empty() ? Markup() : markup(R"( class="{}")", join(classes, " ")), content_of(row[i]));
  }
  return markup("<tr>{}</tr>\n", cells);
}

Markup render_head(const Table& table) {
  Markup titles;
  for (const Table::Group& group : table.groups)
    titles += markup(R"(<th colspan="{}" scope="colgroup" class="first">{}</th>)", group.size, group.title);
  if (!titles.empty())
    titles = markup("<tr><td colspan=\"{}\"></td>{}</tr>\n", table.groups[0].first, titles);
  Table::Row headings;
  for (const Table::Column& column : table.columns) headings.push_back(column.heading);
  return titles += render_row(table, headings, true);
}

}  // namespace

Markup render_table(const Table& table, std::string_view classes) {
  Markup bodies;
  for (const Table::Section& section : table.sections) {
    Markup rows;
    if (!table.section_heading.empty())
      rows = markup("<tr><th scope=\"rowgroup\" colspan=\"{}\">{}</th></tr>\n", table.columns.size(),
                    section.title);
    for (const Table::Row& row : section.rows) rows += render_row(table, row, false);
    bodies += markup("<tbody>\n{}</tbody>", rows);
  }
  return markup("<div class=\"scroll\"><table class=\"{}\">\n<thead>{}</thead>\n{}</table></div>\n", classes,
                render_head(table), bodies);
}

}  // namespace tracegate::html
