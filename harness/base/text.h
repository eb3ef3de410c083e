#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/unicode.h"

namespace tracegate {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
// The pieces between any of `separators`, without the empty ones.
Strings split(std::string_view text, std::string_view separators = " \t\r\n");
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string to_lower(std::string_view text);
std::string first_line(std::string_view text);
// The last `count` lines that are not blank.
std::string last_lines(std::string_view text, std::size_t count);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_one_of(std::string_view word, const Strings& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

inline void add_once(Strings& list, std::string_view entry) {
  if (!is_one_of(entry, list)) list.emplace_back(entry);
}

template <typename Item, typename More = std::vector<Item>>
void append(std::vector<Item>& all, const More& more) {
  all.insert(all.end(), more.begin(), more.end());
}

bool matches_glob(const std::string& name, const std::string& pattern);

// The whole text as a number, or nothing.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_number(std::string_view text);

// The candidate that `word` is most likely a typo of, if any is close.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);
// "did you mean 'x'?" if a candidate is close, else "expected one of: ...".
std::string suggest(std::string_view word, const Strings& candidates);

// Whether a label, scenario or tracer name can serve as a file name and a table heading.
bool is_plain_name(std::string_view name);

// A command as it would be typed in a shell.
std::string shell_words(const Strings& words);

}  // namespace tracegate
