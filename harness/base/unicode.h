#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

// The UTF-8 sequences of a text. A byte that starts none stands for itself.
std::vector<std::string_view> characters(std::string_view text);

// Valid UTF-8 with no control character but newline: the rest is written as \xNN.
std::string printable(std::string_view text);

// The terminal columns that printable text takes: two for a CJK character, none for a combining accent.
std::size_t display_width(std::string_view text);

}  // namespace tracegate
