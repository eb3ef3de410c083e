#pragma once

// Each takes any bytes. It may refuse them with an Error, which it catches; any other exception is a finding.

#include <string_view>

namespace tracegate::fuzz {

// Definition lines, shell recipes and perf probe specs.
void recipe(std::string_view bytes);
// An event's `hist` file.
void hist(std::string_view bytes);
// What a guest sends, all the way to a stored result and its reports.
void protocol(std::string_view bytes);
// The header of a bzImage.
void image(std::string_view bytes);

}  // namespace tracegate::fuzz
