#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "report/table.h"

// The parts of a report for a pull-request comment.
namespace tracegate::markdown {

// One line of text that Markdown shows as it is.
std::string escaped(std::string_view raw);
// In code, a console's "[#1]" or "user@host" links to no issue and notifies nobody.
std::string code_block(std::string_view text);

std::string render_table(const Table& table);

// The blocks that fit a comment; if some do not, a last line points to `full_report`.
std::string fit_comment(const Strings& blocks, std::string_view full_report);

}  // namespace tracegate::markdown
