#pragma once

// The format of Debian's indexes, release files and .sources files: stanzas of "Name: value" fields.

#include <string_view>
#include <vector>

namespace tracegate {

// The stanzas of a text, which empty lines part.
std::vector<std::string_view> control_stanzas(std::string_view text);

// A field's value, with the lines that continue it; empty if there is none. Its name may be in any case.
std::string_view control_field(std::string_view stanza, std::string_view name);

}  // namespace tracegate
